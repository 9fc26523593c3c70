import json
import random

import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from morrow_tui.lab.selection.labelled import Labelled
from morrow_tui.lab.selection.metrics import measure
from morrow_tui.upkeep.tasks import EXAMPLE_PACK
from tests.support.commands import run, run_json


def written(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_the_metrics_agree_with_scikit_learn():
    chance = random.Random(0)
    truth, chosen = ([[chance.random() < 0.3 for _ in "abc"] for _ in range(200)] for _ in range(2))

    def ids(row):
        return frozenset(name for name, flag in zip("abc", row, strict=True) if flag)

    ours = measure([Labelled("", ids(row)) for row in truth], [ids(row) for row in chosen])
    theirs = precision_recall_fscore_support(truth, chosen, average="micro")[:3]
    assert (ours.precision, ours.recall, ours.f1) == pytest.approx(theirs)
    assert ours.exact == pytest.approx(accuracy_score(truth, chosen))


def test_allowed_lessons_count_neither_way():
    prompts = [Labelled("", frozenset("a"), frozenset("b"), "x")] * 3
    metrics = measure(prompts, ["a", "ab", "abc"])
    assert (metrics.recall, metrics.precision, metrics.exact_by_kind) == (
        1,
        0.75,
        {"x": pytest.approx(2 / 3)},
    )


def test_a_pack_is_scored_beside_the_baselines_and_a_refusal_counts_as_a_miss(tmp_path, home):
    grams = next(
        line for line in map(json.loads, EXAMPLE_PACK.read_text().splitlines()) if line["id"] == "grams"
    )
    empty = {
        "id": "empty",
        "correction": "tip well in restaurants",
        "positives": ["Hi there"],
        "negatives": ["Hi there"],
    }
    history = [{"role": "user", "content": "How do I bake a plum cake?"}]
    prompts = written(
        tmp_path / "prompts.jsonl",
        {"kind": "plain", "prompt": "A recipe for pea soup", "expect": ["grams"]},
        {"kind": "plain", "prompt": "How much should I tip?", "expect": ["empty"]},
        {"kind": "followup", "prompt": "and with pears?", "history": history, "expect": ["grams", "absent"]},
    )
    study = run_json("eval", "select", written(tmp_path / "pack.jsonl", grams, empty), prompts)
    assert (study["refused"], study["unknown"]) == (["empty"], ["absent"])
    assert study["selectors"]["morrow precise"]["exact_by_kind"] == {"followup": 1, "plain": 0.5}
    assert study["selectors"]["inject all"]["precision"] == 0.5
    assert len(study["selectors"]) == 6
    assert not (home / "lessons.db").exists()


@pytest.mark.parametrize(
    ("record", "cause"),
    [({"prompt": "Hi"}, "`expect` is missing"), ({"prompt": "Hi", "expect": "a"}, "must be a list")],
)
def test_a_bad_label_names_its_line(tmp_path, record, cause):
    prompts = written(tmp_path / "prompts.jsonl", {"prompt": "Hi", "expect": []}, record)
    message = run("eval", "select", EXAMPLE_PACK, prompts, status=1).stderr
    assert "line 2" in message and cause in message
