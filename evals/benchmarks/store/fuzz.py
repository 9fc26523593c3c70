"""Feed mangled input to the parsers, for a bounded time.

    python -m evals.benchmarks.store.fuzz [--seconds 30] [--seed 0] [--keep] [TARGET...]

Inputs are the strings of each parser's tests and fixtures, spliced with one another and with the strings of its own
source. A find is an error that is not Morrow's own, a broken property, or more than two seconds of processor time.
`--keep` adds the finds, shortened, to tests/fuzz/finds.jsonl, which the test suite replays.
"""

import argparse
import ast
import json
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from tests.fuzz.targets import FINDS, TARGETS, Target, attempt

ROOT = Path(__file__).parents[3]
SLOW_SECONDS = 2.0
LONGEST = 60_000
ODD = [
    *"\0\t\n\r\x0c\x1b\x85\xa0\u2028\u200b\ufeff\ud800İß²٣🙂用\\\"'`$(){}[]<>|&;*?#!%=,.:-~/ ",
    "\r\n",
    "9" * 5000,
]
ODD_VALUES = [None, True, 0, -1, 1e308, 10**30, "", " ", [], {}, [[]], [None], {"": {}}, "\ud800"]


class TooSlow(BaseException):
    pass


def strings_in(patterns: tuple[str, ...]) -> Iterator[str]:
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern) if path.is_file()):
        text = path.read_text()
        if path.suffix == ".py":
            constants = (node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant))
            yield from (value for value in constants if isinstance(value, str) and value)
        else:
            yield from (text[at : at + 600] for at in range(0, len(text), 600))


def with_odd_value(value: object, words: list[str], chance: random.Random) -> object:
    if not isinstance(value, dict | list) or not value or chance.random() < 0.15:
        return chance.choice([chance.choice(ODD_VALUES), chance.choice(words)])
    key = chance.choice([*value] if isinstance(value, dict) else range(len(value)))
    changed = value.copy()
    changed[key] = with_odd_value(value[key], words, chance)
    if isinstance(changed, dict) and chance.random() < 0.2:
        changed[chance.choice(words)] = changed.pop(key)
    return changed


def mutated(text: str, seeds: list[str], words: list[str], chance: random.Random) -> str:
    if chance.random() < 0.5:
        try:
            lines = [*map(json.loads, text.splitlines())]
            at = chance.randrange(len(lines))
            lines[at] = with_odd_value(lines[at], words, chance)
            return "\n".join(map(json.dumps, lines))
        except (ValueError, RecursionError):
            pass
    start = chance.choice([chance.randint(0, len(text)), text.find(" ", chance.randint(0, len(text))) + 1])
    end = min(len(text), start + chance.choice([0, 1, 2, 5, 20, 200]))
    word = chance.choice(words)
    pieces = ["", chance.choice(ODD), word, f"{word} ", chance.choice(seeds), f"\n{chance.choice(seeds)}\n"]
    piece = chance.choice([*pieces, text[start:end] * 2])
    if chance.random() < 0.01:
        piece = piece[:40] * (LONGEST // 3 // max(len(piece[:40]), 1))
    return (text[:start] + piece + text[end:])[:LONGEST]


def failure(target: Target, text: str, folder: Path) -> str:
    """Where it went wrong, or nothing."""
    signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SECONDS)
    try:
        attempt(target, text, folder)
    except (Exception, TooSlow) as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if "morrow_tui" in frame.filename
        ]
        frame = (frames or traceback.extract_tb(error.__traceback__))[-1]
        return f"{type(error).__name__} in {Path(frame.filename).name}:{frame.name if frames else frame.line}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return ""


def shortened(target: Target, text: str, found: str, folder: Path) -> str:
    size, deadline = len(text) // 2, time.process_time() + 3
    while size and time.process_time() < deadline and not found.startswith("TooSlow"):
        shorter = (text[:at] + text[at + size :] for at in range(0, len(text), size))
        smaller = next((part for part in shorter if failure(target, part, folder) == found), None)
        text, size = (text, size // 2) if smaller is None else (smaller, min(size, len(smaller)))
    return text


def fuzz(target: Target, seconds: float, chance: random.Random, folder: Path) -> tuple[int, dict[str, str]]:
    seeds = [*strings_in(target.seeds)] or [""]
    words = sorted({word for text in strings_in(target.source) for word in re.findall(r"[\w.-]+|\S+", text)})
    attempt(target, seeds[0], folder)  # Imports take their time outside the limit.
    tried, finds, deadline = 0, {}, time.process_time() + seconds
    while time.process_time() < deadline:
        text = chance.choice(target.samples if target.samples and chance.random() < 0.7 else seeds)
        for _ in range(chance.choice([1, 1, 2, 3, 8])):
            text = mutated(text, seeds, words, chance)
        tried += 1
        if (found := failure(target, text, folder)) and found not in finds:
            finds[found] = shortened(target, text, found, folder)
    return tried, finds


def packed(text: str) -> list[list[str | int]]:
    """As pieces and their counts, since a slow input is mostly one piece over and over."""
    run = re.search(r"(?s)(.{1,40}?)\1{99,}", text)
    if not run:
        return [[text, 1]]
    return [[text[: run.start()], 1], [run[1], len(run[0]) // len(run[1])], *packed(text[run.end() :])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=[*TARGETS], metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=30, help="Of processor time, for each target.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", action="store_true")
    options, total = parser.parse_args(), 0

    def too_slow(*_: object) -> None:
        raise TooSlow

    signal.signal(signal.SIGVTALRM, too_slow)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.targets:
            tried, finds = fuzz(TARGETS[name], options.seconds, random.Random(options.seed), Path(scratch))
            print(f"{name}: {tried:,} inputs, {len(finds)} finds", flush=True)
            total += len(finds)
            for found, text in finds.items():
                print(f"  {found}: {ascii(packed(text))[:400]}", flush=True)
                if options.keep:
                    with FINDS.open("a") as file:
                        print(json.dumps({"target": name, "was": found, "input": packed(text)}), file=file)
    sys.exit(bool(total))


if __name__ == "__main__":
    main()
