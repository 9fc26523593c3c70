"""The benchmark's packs, prompts and stores."""

import json
import random
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from evals import FIXTURES
from evals.benchmarks.facts.worlds import rows
from evals.benchmarks.speed.timing import command
from evals.selection_sets import load
from morrow_tui import Morrow
from morrow_tui.domain import ActivityRow, Lesson, StoredFact
from morrow_tui.facts.shelves import insert, shelves_of
from morrow_tui.lessons.bank.matching import bank_examples
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.pack_format import pack_line, read_pack
from morrow_tui.models.encoder import unit_rows

FERRY = FIXTURES / "facts" / "ferry"
_SYLLABLES = (
    "bal cor dun fen gal hol kir lum mar nor pel ros tam vel wyn".split(),
    "a e i o u".split(),
    "by dale ford gate holm lin mere ness rick stow ton vik wood".split(),
)
NAMES = ["".join(parts).title() for parts in product(*_SYLLABLES)]
_THINGS = "company ship crew invoice server garden contract meeting printer warehouse course clinic".split()
_CLAIMS = ("was inspected by", "is paid for by", "is managed by", "was moved near", "is booked each day by")


def lessons(count):
    """The 48 benchmark lessons, and then situations of the bank, each for a made-up project. Topics overlap."""
    chance, found = random.Random(0), read_pack(FIXTURES / "lessons" / "lessons.jsonl")
    for project, situation in zip(chance.sample(NAMES, max(count - len(found), 0)), cycle(situations())):
        rule = f"For {project} only: {chance.choice(situation.corrections)}"
        when = f"{situation.when.rstrip('.')}, for {project}."
        examples = tuple(replace(e, text=f"{e.text} ({project})") for e in bank_examples([situation.id]))
        found.append(Lesson(f"{project.lower()}-{situation.id}", rule, rule, when, examples=examples))
    return [pack_line(lesson) | {"guards": [_guard(at)]} for at, lesson in enumerate(found[:count])]


def _guard(number):
    """The first ten run a check on `ship`, and the others are patterns."""
    if number < 10:
        test = f"due(['task{number} verify'], ['*.kt']) or run.has('--now')"
        check = f"def check(run):\n    if {test}:\n        return deny('No.')"
        return {"kind": "command", "patterns": ["ship"], "check": check}
    kinds = (
        ("command", "tool{} wipe"),
        ("command", "git push --o{}"),
        ("write", "dir{}/**"),
        ("text", "mark{}"),
    )
    kind, pattern = kinds[number % 4]
    return {"kind": kind, "patterns": [pattern.format(number)]}


def logged_rows(conversations):
    """The prompts and shell commands of some recorded conversations, as the hook would log them."""
    for path in conversations:
        for number, line in enumerate(Path(path).read_text("utf-8").splitlines()):
            blank = ActivityRow("hook", "", "", 0, {}, [], conversation=f"{Path(path).parent.name} {number}")
            for turn in json.loads(line)["turns"]:
                yield replace(blank, prompt=turn["prompt"] or "")
                commands = [action["shell"] for action in turn.get("actions", ()) if "shell" in action]
                yield from (
                    replace(blank, prompt=typed, event="called", kind="command") for typed in commands
                )


class Inputs:
    """A store is built when it is first needed, and then stays in `kept`. Jobs that change one get a copy."""

    def __init__(self, bench, kept):
        self.bench, self._kept = bench, kept

    @cached_property
    def prompts(self):
        return [each.prompt for each in load(self.bench, "chat", "all")[0].prompts]

    def folder(self):
        return Path(tempfile.mkdtemp())

    def file(self, lines):
        (path := self.folder() / "lines.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        return path

    def project(self, files):
        subprocess.run(["git", "init", "-q", folder := self.folder()], check=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        subprocess.run(["git", "add", "."], cwd=folder, check=True)
        return folder

    def copy(self, home):
        return shutil.copytree(home, self.folder(), dirs_exist_ok=True)

    def opened(self, home):
        return Morrow(self.copy(home) / "lessons.db")

    def keep(self, name, home):
        shutil.rmtree(self._kept / name, ignore_errors=True)
        shutil.move(home, self._kept / name)

    def _store(self, name, fill, base=None):
        if not (self._kept / name).exists():
            fill(home := self.copy(base()) if base else self.folder())
            self.keep(name, home)
        with Morrow(self._kept / name / "lessons.db") as morrow:
            morrow.lessons()  # One that an earlier Morrow built is migrated now, and not while it is timed.
        return self._kept / name

    def imported(self, name, pack):
        return self._store(name, lambda home: command(home, "import", self.file(pack()), "--force"))

    def chat(self):
        return self.imported("chat", lambda: map(pack_line, load(self.bench, "chat")[0].lessons))

    def taught(self, count):
        return self.imported(f"{count}-lessons", lambda: lessons(count))

    def bans(self, count):
        bare = (
            {"id": f"ban-{n}", "correction": f"Keep house rule {n}.", "guards": [_guard(n)]}
            for n in range(count)
        )
        return self.imported(f"{count}-bans", lambda: bare)

    def used(self, count, logged):
        """With a log in which one prompt quotes the first lesson, so that erasing it has something to find."""

        def fill(home):
            with Morrow(home / "lessons.db") as morrow:
                chance, tags = random.Random(0), [entry.tag for entry in morrow.snapshot().entries.values()]
                quoting = ActivityRow("hook", "", "", 0, {}, [], prompt=lessons(1)[0]["positives"][0])
                real = cycle(logged_rows(sorted(self.bench.glob("agent*/conversations.jsonl"))))
                for row in (quoting, *islice(real, logged - 1)):
                    if not row.event:
                        near = chance.sample(tags, 6)
                        row = replace(row, scores=dict.fromkeys(near, 0.612), selected=near[:1])
                    morrow.log.record(row, keep_prompt=True, days=1, rows=logged)

        return self._store(f"{count}-lessons-{logged}-rows", fill, lambda: self.taught(count))

    def sizes(self):
        return {
            "10 lessons, 1,000 rows": self.used(10, 1000),
            "1,000 lessons, 100,000 rows": self.used(1000, 100_000),
        }

    def facts(self, count):
        """Only the first 1,000 go through the encoder. The others take those vectors, with noise."""

        def fill(home):
            pick, noise = random.Random(0).choice, np.random.default_rng(0)
            real = [StoredFact(row["id"], row["text"], "approved") for row in rows(FERRY, "facts")]
            texts = (
                f"The {pick(NAMES)} {pick(_THINGS)} {pick(_CLAIMS)} {pick(NAMES)}." for _ in range(count)
            )
            facts = [*real, *(StoredFact(f"m{n}", text, "approved") for n, text in enumerate(texts))][:count]
            with Morrow(home / "lessons.db") as morrow:
                true = shelves_of(morrow).embed(facts[:1000])
                copies = true[noise.integers(len(real), len(true), count - len(true))]
                copies = unit_rows(copies + 0.03 * noise.standard_normal(copies.shape, np.float32))
                with shelves_of(morrow).writing() as db:
                    for fact, vector in zip(facts, np.concatenate([true, copies]), strict=True):
                        insert(db, fact, vector)

        return self._store(f"{count}-facts", fill)
