"""Small lessons to import, and a store's content in a form that can be compared."""

import json

from morrow_tui.upkeep.tasks import EXAMPLE_PACK

EXAMPLES = {line["id"]: line for line in map(json.loads, EXAMPLE_PACK.read_text().splitlines())}
SOURDOUGH = {
    "id": "sourdough-zyxqor",
    "correction": "for sourdough starters, assume my quillbrand rye flour",
    "rule": "Assume Vexmoor rye flour.",
    "when": "tending a wumbleton starter",
    "positives": [
        "How often should I feed my sourdough starter Glimmerpuff?",
        "My sourdough starter smells of acetone",
        "Revive a sourdough starter left in the fridge",
        "Why is my starter not rising after feeding?",
        "What ratio of flour and water for a sourdough starter?",
        "Is my levain ready to bake with?",
        "There is grey liquid on top of my sourdough starter",
        "Start a sourdough starter from scratch",
    ],
    "negatives": [
        "My car's starter motor clicks in Thrandlewick",
        "Suggest a starter for a dinner party",
        "Which starter Pokemon is best?",
        "Where can I buy a bread knife?",
    ],
}
"""Its invented words stand in no other lesson. It is a near neighbour of the example lesson `grams`."""
BOTH_SIDES = {
    "id": "torn",
    "correction": "tune guitars to drop D",
    "positives": ["How do I tune my guitar?", "Guitar tuning for this riff"],
    "negatives": ["how do i tune my guitar"],
}
"""Fails the separation gate, whatever the encoder."""
INCOHERENT = {
    "id": "muddle",
    "correction": "answer with a limerick",
    "positives": ["How do I descale a kettle?", "Explain tide tables", "Debug my Makefile"],
    "negatives": ["Who painted the Night Watch?"],
    "held_out_positives": [
        "Plan a hen party",
        "What is a bond yield?",
        "My knee hurts",
        "Translate this memo",
    ],
}
"""Fails the held-out check, which can be waived."""


def always(lesson_id, rule="Be brief."):
    """A lesson that needs no encoder and no fitting."""
    return {"id": lesson_id, "correction": rule, "always": True}


def write_pack(folder, *lines, name="pack.jsonl"):
    path = folder / name
    path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
    return path


def contents(core):
    """Everything but clock times and random tags."""
    with core.store.read() as connection:

        def rows(query):
            return connection.execute(query).fetchall()

        return {
            "lessons": {
                e.id: (e.status, e.revision, core.catalog.get_lesson(e.id))
                for e in core.snapshot().entries.values()
            },
            "drafts": core.catalog.list_drafts(None),
            "revisions": rows("SELECT lesson, number, body FROM revisions ORDER BY 1, 2"),
            "heads": rows("SELECT lesson, bias, dense, term_weights FROM heads ORDER BY 1"),
            "vectors": rows("SELECT lesson, matrix FROM vectors ORDER BY 1"),
            "space": rows("SELECT key FROM space"),
            "audit": rows("SELECT action, subject, detail FROM audit ORDER BY number"),
        }
