"""The labelled sets that selection is fitted and measured on, and an encoder that remembers its vectors."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from evals import FIXTURES
from morrow_tui.common.paths import cache_dir
from morrow_tui.common.settings import Settings
from morrow_tui.domain import Lesson
from morrow_tui.lab.selection.labelled import Labelled, read_labelled
from morrow_tui.language.corrections import has_no_trigger, trigger_of
from morrow_tui.lessons.examples import with_written
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.models.encoders.specs import open_encoder
from morrow_tui.store.heads import VectorsRow
from morrow_tui.store.weights import vectors_from, vectors_row

PARTS = ("used", "aside", "all")


@dataclass(frozen=True)
class Store:
    """Lessons that live together, and the prompts put to them."""

    lessons: list[Lesson]
    prompts: list[Labelled]

    def corrections_only(self):
        bare = [
            Lesson(
                e.id,
                e.correction,
                e.correction,
                trigger_of(e.correction),
                always=has_no_trigger(e.correction),
            )
            for e in self.lessons
        ]
        return replace(self, lessons=bare)


def load(bench, name, part="used"):
    """Every fourth prompt of `chat`, every other of `clinc`, and four of PrefEval's people are set aside."""
    if name == "prefeval":
        people = [
            json.loads(line)["preferences"]
            for line in Path(bench, name, "people.jsonl").read_text("utf-8").splitlines()
        ]
        return [
            Store(
                [Lesson(each["id"], each["correction"], each["correction"]) for each in person],
                [Labelled(each["prompt"], frozenset([each["id"]])) for each in person],
            )
            for person in {"used": people[:6], "aside": people[6:], "all": people}[part]
        ]
    folder = FIXTURES / name if name in ("lessons", "dev") else Path(bench, name)
    prompts = read_labelled(folder / "prompts.jsonl")
    if part != "all" and name in ("chat", "clinc"):
        aside = (lambda at: at % 4 == 0) if name == "chat" else (lambda at: at % 2 == 1)
        prompts = [each for at, each in enumerate(prompts) if aside(at) == (part == "aside")]
    return [Store(read_pack(folder / "lessons.jsonl"), prompts)]


def cut_to(lesson, count):
    """With only its first examples on each side."""
    sides = ([e for e in lesson.examples if e.positive == side][:count] for side in (True, False))
    return replace(lesson, examples=tuple(example for side in sides for example in side))


def with_more(lesson):
    """Six of chat's lessons then have 96 positives and 48 near misses."""
    more = next((each for each in read_pack(FIXTURES / "more" / "chat.jsonl") if each.id == lesson.id), None)
    return with_written(lesson, more.examples) if more else lesson


class RememberingEncoder:
    """The built-in encoder. Its vectors are kept in the cache folder by `save`, so that a second run is quick."""

    reads_excerpts = True

    def __init__(self):
        self._encoder = open_encoder(Settings())
        self.name, self.identity = self._encoder.name, self._encoder.identity
        self._path, self._known = cache_dir() / "benchmark-vectors.npz", {}
        if self._path.exists():
            with np.load(self._path) as saved:
                if saved["identity"] == self.identity:
                    row = VectorsRow(saved["texts"].tobytes().decode(), saved["vectors"].tobytes())
                    self._known = vectors_from(row)

    def embed(self, texts):
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._encoder.embed(new).astype(np.float16), strict=True))
        return np.array([self._known[text] for text in texts], dtype=np.float32)

    def save(self):
        row, partial = vectors_row(self._known), self._path.with_suffix(".partial.npz")
        texts, vectors = (np.frombuffer(data, np.uint8) for data in (row.texts.encode(), row.matrix))
        np.savez(partial, identity=self.identity, texts=texts, vectors=vectors)
        partial.replace(self._path)
