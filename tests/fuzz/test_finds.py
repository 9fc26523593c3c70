"""Inputs that once broke a parser. evals/benchmarks/store/fuzz.py looks for more."""

import json

import pytest

from tests.fuzz.targets import FINDS, TARGETS, attempt

KEPT = [json.loads(line) for line in FINDS.read_text().splitlines()]


@pytest.mark.parametrize("find", KEPT, ids=lambda find: find["was"])
def test_it_is_read_or_refused_with_a_message(find, tmp_path):
    attempt(TARGETS[find["target"]], "".join(piece * times for piece, times in find["input"]), tmp_path)


@pytest.mark.parametrize("name", [name for name, target in TARGETS.items() if target.samples])
def test_the_fuzzers_samples_are_good_input(name, tmp_path):
    for sample in TARGETS[name].samples:
        TARGETS[name].check(sample, tmp_path)
