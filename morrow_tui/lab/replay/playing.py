"""Playing recordings through the Claude Code hook, on a store of their own. No call is run."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from morrow_tui.common.files import read_records
from morrow_tui.common.progress import Progress
from morrow_tui.connect.hooks.events import said_to_morrow
from morrow_tui.connect.hooks.responder import Responder
from morrow_tui.domain import BANK
from morrow_tui.lab.replay.recordings import Moment, Recording
from morrow_tui.morrow import Morrow

_CAUSE = "replay"


@dataclass(frozen=True)
class Response:
    """What the hook answered at one moment."""

    moment: Moment
    sent: str
    """To the model."""
    decision: str = ""
    """`deny`, `ask`, or for a reply `block`."""
    reason: str = ""


@contextmanager
def scratch_store(own: Morrow, *, empty: bool) -> Iterator[Morrow]:
    """A copy of the user's store, or an empty one, so that a replay leaves no trace in theirs."""
    settings = replace(own.settings, shadow=False, activity=False)
    with tempfile.TemporaryDirectory(prefix="morrow-replay-") as folder:
        if not empty:
            own.upkeep.back_up(Path(folder, "lessons.db"))
        # The hook keeps each conversation's state in Morrow's folder.
        with (
            patch.dict(os.environ, MORROW_HOME=folder),
            closing(Morrow(Path(folder, "lessons.db"), settings=settings, progress=own.progress)) as morrow,
        ):
            yield morrow


def fill(morrow: Morrow, pack_files: Sequence[str], corrections: str, progress: Progress) -> dict[str, str]:
    """Import the packs and teach the corrections with no model. Returns the lesson's id for each correction's."""
    for pack in pack_files:
        morrow.packs.import_pack(Path(pack), cause=_CAUSE, progress=progress)
    records, ids = read_records(corrections) if corrections else [], {}
    for done, record in enumerate(records):
        progress("Teaching", done, len(records))
        if not isinstance(text := record.data.get("correction"), str):
            raise record.error("`correction` is missing.")
        drafts = morrow.teacher.teach(text, origin=_CAUSE, writer=BANK)
        morrow.teacher.approve([draft.id for draft in drafts], cause=_CAUSE)
        ids[str(record.data.get("id", drafts[0].id))] = drafts[0].id
    morrow.approver.finish_heads(progress)
    return ids


def play(morrow: Morrow, recording: Recording, session: str, workspace: str = "") -> Iterator[Response]:
    responder = Responder(morrow)
    folder = recording.folder or str(morrow.store.path.parent / "project")

    def send(moment: Moment, event: str, **fields: object) -> Response:
        request = {"hook_event_name": event, "session_id": session, "cwd": folder, **fields}
        answers: list[bytes] = []
        header = b"\0".join(map(os.fsencode, ("claude-code", folder, workspace, "")))
        responder.respond(header + json.dumps(request).encode(), answers.append)
        answer = json.loads(answers[0])
        specific = answer.get("hookSpecificOutput", {})
        decision = specific.get("permissionDecision") or answer.get("decision", "")
        reason = specific.get("permissionDecisionReason") or answer.get("reason", "")
        # The reason for asking is shown to the user, and not to the model.
        sent = specific.get("additionalContext", "") + ("" if decision == "ask" else reason)
        return Response(moment, sent, decision, reason)

    yield send(Moment("compaction"), "SessionStart", source="startup")
    for number, moment in enumerate(recording.moments):
        if moment.kind == "call":
            call = {"tool_name": moment.text, "tool_input": moment.arguments, "tool_use_id": str(number)}
            response = send(moment, "PreToolUse", **call)
            # Whatever the lessons say now, it did run, and later checks must know that.
            told = send(moment, "PostToolUseFailure" if moment.failed else "PostToolUse", **call)
            yield replace(response, sent=response.sent + told.sent)
        elif moment.kind == "reply":
            yield send(moment, "Stop", last_assistant_message=moment.text)
        elif moment.kind == "compaction":
            yield send(moment, "SessionStart", source="compact")
        elif said_to_morrow(moment.text) is None:  # An order to Morrow would change the lessons under test.
            yield send(moment, "UserPromptSubmit", prompt=moment.text)
