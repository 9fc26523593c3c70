"""What the detail tabs are about, and three of them: Examples, Guard and History."""

from collections.abc import Sequence
from dataclasses import dataclass

from textual.content import Content

from morrow_tui.conversation.feed import Recipient, Tried
from morrow_tui.domain import Draft, Entry
from morrow_tui.guards.describing import guard_line
from morrow_tui.lessons.catalog import RevisionStep
from morrow_tui.lessons.sheets import LessonSheet
from morrow_tui.morrow import Morrow
from morrow_tui.tui.home.lessons import Listed
from morrow_tui.tui.text import BAD, GOOD, MUTED, clock, hanging, joined, line, lines, plain
from morrow_tui.tui.widgets.table import TextRow
from morrow_tui.tui.wording import enforcement_text, example_rows, gate_rows

_EVENTS_SHOWN = 200


@dataclass(frozen=True)
class Viewed:
    chosen: Listed | None
    tried: Tried | None
    overlapping: Sequence[Entry] = ()
    recipient: Recipient | None = None
    roomy: bool = False

    @property
    def lesson(self) -> Entry | None:
        return self.chosen if isinstance(self.chosen, Entry) else None

    def sheet(self, morrow: Morrow) -> LessonSheet | None:
        if not isinstance(self.chosen, Entry | Draft):
            return None
        return morrow.sheets.load(self.chosen.id, approved=isinstance(self.chosen, Entry))


def remark(text: str) -> list[TextRow]:
    return [TextRow(plain(text, MUTED))]


def examples_tab(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    sheet = viewed.sheet(morrow)
    if not (sheet and sheet.prompts):
        return remark(
            "No prompts decide when this lesson applies." if sheet else "A lesson's examples appear here."
        )
    return [
        *example_rows("Should fire", sheet.prompts, positive=True),
        *example_rows("Should stay quiet", sheet.prompts, positive=False),
    ]


def guard_tab(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    sheet = viewed.sheet(morrow)
    if not sheet:
        return remark("What a lesson stops appears here.")
    return [
        TextRow(enforcement_text(sheet.lesson)),
        *(TextRow(plain(guard_line(guard), "bold"), item=guard) for guard in sheet.lesson.guards),
        *example_rows("Should stop", sheet.calls, positive=True),
        *example_rows("Should let through", sheet.calls, positive=False),
    ]


def history_tab(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    """Its revisions and all else that was done to it, newest first, and then what the gates last found."""
    lesson = viewed.lesson
    if not lesson:
        return remark("A lesson's revisions appear here. h lists every change to every lesson.")
    rows: list[tuple[float, Content, RevisionStep | None]] = []
    for step in morrow.catalog.history(lesson.id):
        added = sum(sign == "+" for sign, _ in step.diff)
        sizes = plain(f"+{added}", GOOD), plain(f"−{len(step.diff) - added}", BAD)
        said = joined(
            plain(f"revision {step.revision.number}", "bold"), line(step.revision.cause), *sizes, by="  "
        )
        rows.append((step.revision.time, said, step))
    for event in morrow.catalog.audit_events(lesson.id, _EVENTS_SHOWN):
        if event.subject == lesson.id and not event.detail.startswith("revision "):
            rows.append((event.time, line(f"{event.action} ({event.cause}) {event.detail}"), None))
    rows.sort(key=lambda row: -row[0])
    sheet = viewed.sheet(morrow)
    gates = gate_rows(sheet.report, sheet.lesson) if sheet and sheet.report else []
    return [*(TextRow(said, plain(f"{clock(time)}  ", MUTED), item) for time, said, item in rows), *gates]


def diff(step: RevisionStep, width: int) -> Content:
    styles = {"+": GOOD, "-": BAD}
    rows = (
        hanging(plain(f"{sign} ", styles[sign]), plain(text, styles[sign]), width) for sign, text in step.diff
    )
    return lines(*rows) or plain("Nothing changed: the same content was saved again.", MUTED)
