"""A model that proposes what a test tells it to, and short ways to fill a store."""

import json
from pathlib import Path

from morrow_tui.language.sentences import sentences
from tests.support.fake_models import ScriptedModel

CURRENT = ("proposed", "approved")
EVER_STATED = (*CURRENT, "superseded", "declined")
SETS = Path(__file__).parents[2] / "evals" / "fixtures" / "facts"


def copy_sentences(messages):
    said = [line.removeprefix("Message: ") for line in messages[-1]["content"].splitlines()]
    return "\n".join(f"{sentence} | topic {len(sentence)}" for text in said for sentence in sentences(text))


def small_model(*script):
    """By default it proposes every sentence as it stands."""
    return ScriptedModel(*script or [copy_sentences], name="ollama:scripted:1b", hosted=False)


def distilled(core, folder, transcript, model=None, name="chat.txt", **options):
    (folder / name).write_text(transcript, encoding="utf-8")
    return core.memory.distil(folder / name, model, cause="test", **options)


def imported(core, folder, texts, **options):
    lines = [json.dumps({"id": fact_id, "text": text}) for fact_id, text in texts.items()]
    (folder / "facts.jsonl").write_text("\n".join(lines))
    return core.memory.import_file(folder / "facts.jsonl", cause="test", **options)


def recalled(core, question, **options):
    return [found.text for found in core.memory.recall(question, **options)]


def stored(core, *states, workspace=""):
    return sorted(fact.text for fact in core.memory.facts(workspace, states or CURRENT))


def id_of(core, words, *states):
    return next(fact.id for fact in core.memory.facts("", states or EVER_STATED) if words in fact.text)
