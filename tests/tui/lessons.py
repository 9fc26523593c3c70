"""Lessons and proposals for the app's tests."""

from tests.support.packs import SOURDOUGH

GREET, GREETING = "Greet me, would you?", "Good day, Captain Maple."
FORCE = "git push --force origin main"
STARTER = {"rule": "Assume rye flour.", "when": "tending a sourdough starter"} | {
    side: SOURDOUGH[side] for side in ("positives", "negatives")
}
WIPING = {
    "rule": "Never wipe with zorp.",
    "guards": [{"kind": "command", "patterns": ["zorp wipe"]}],
    "stop": ["$ zorp wipe a"],
    "allow": ["$ zorp ls"],
}


def proposal(*lessons, **rest):
    return {"lessons": lessons, **rest}


def teach(core, correction, workspace=""):
    """A lesson that needs no encoder. Returns its id."""
    draft = core.drafts.create_draft(correction, origin="app", always=True, written=True, workspace=workspace)
    assert core.approver.approve([draft.id], cause="test")[0].passed
    return draft.id


def stops(core, line, workspace=""):
    return bool(core.guards.try_line(line, workspace).stops)


def statuses(core):
    return {entry.id: entry.status for entry in core.catalog.list_lessons(None)}


def only_draft(core):
    (draft,) = core.catalog.list_drafts(None)
    return draft


def pinned(lesson):
    return {example.text: example.positive for example in lesson.examples if example.pinned}
