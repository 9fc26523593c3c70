"""Where a lesson stands: the steps it has passed, what the gates found, and what to do next."""

from textual.content import Content

from morrow_tui.common.text import counted
from morrow_tui.domain import GateReport
from morrow_tui.lessons.inspection import Sheet
from morrow_tui.tui.teach.controller import Standing
from morrow_tui.tui.teach.summary import doubts
from morrow_tui.tui.text import ACCENT, BAD, GOOD, MUTED, WARN, hanging, joined, line, lines, plain
from morrow_tui.tui.widgets.hints import Hint

_MARKS = {
    "done": ("✓", GOOD),
    "weak": ("▲", WARN),
    "failed": ("✗", BAD),
    "busy": ("◐", ACCENT),
    "": ("○", MUTED),
}
_PROMPTS_SHOWN = 5


def steps(now: Standing) -> Content:
    sheet, lesson, report = now.sheet, now.sheet.lesson, None if now.gating else now.sheet.report
    separation = "busy" if now.gating else "" if not report else "done" if report.separated else "failed"
    examples = counted(len(lesson.guard_examples) + (0 if lesson.always else len(sheet.rows)), "example")
    middle = [
        (examples, "busy" if now.writing else "" if now.needs_examples else "done"),
        ("Separation", separation),
    ]
    if lesson.has_head:
        held_out = "" if not report or not report.separated else "weak" if report.weak else "done"
        middle.append(("Held-out", "failed" if held_out and sheet.refused else held_out))
    elif not lesson.guard_examples:
        middle = [("No examples or gates needed", "done")]
    paused = sheet.entry and sheet.entry.status == "paused"
    last = ("Paused" if paused else "Live", "" if sheet.draft else "done")
    marked = [(name, *_MARKS[state]) for name, state in [("Correction", "done"), *middle, last]]
    return joined(*(plain(f"{mark} {name}", style) for name, mark, style in marked), by=" ── ")


def findings(now: Standing, width: int, *, roomy: bool) -> Content:
    sheet = now.sheet
    found = [_item("failed", now.problem, width)] if now.problem else []
    if now.gating:
        found.append(_item("busy", "Fitting it and running the gates…", width))
    elif sheet.report and (sheet.refused or not sheet.draft):
        found += _gates(sheet, sheet.report, width)
    if sheet.draft:
        found += [_item("weak", note, width) for note in sheet.draft.notes]
        found += _review(now, width, roomy=roomy) if not now.writing else []
    return joined(*(found or [plain(_next_step(now), MUTED)]), by="\n\n" if roomy else "\n")


def ways_on(now: Standing) -> list[Hint]:
    sheet, draft = now.sheet, now.sheet.draft
    if now.writing or now.gating:
        return [Hint("esc", "Stop", "escape")]
    questions = [Hint("u", "Ask me", "questions")] if sheet.lesson.has_head else []
    if draft is None:
        connect = (
            []
            if now.connected
            else [Hint("f2", "Connect", "setup"), Hint("C", "Copy for ChatGPT", "copy_rules")]
        )
        return [*connect, Hint("t", "Try it", "try"), *questions, Hint("n", "New lesson", "new")]
    always = Hint("w", "Give it a trigger" if sheet.lesson.always else "Always on", "always")
    if sheet.lesson.has_head and (now.problem or not draft.written):
        write = Hint("m", "Go on writing" if sheet.rows else "Write examples", "more")
        enough = [] if now.needs_examples else [Hint("a", "Approve", "approve")]
        return [write, *enough, Hint("^o", "Other writer", "choose_writer"), always]
    if now.needs_examples:
        own = [Hint("+", "Add an example", "add(True)"), Hint("s", "Pick topics", "topics")]
        return [Hint("a", "Approve as it is", "approve"), *own, always]
    conflicts = now.review.conflicts if now.review and not draft.base_revision else ()
    replace = [Hint("r", "Replace the old one", "replace")] if conflicts else []
    if sheet.refused and sheet.report:
        drop = [Hint("D", f"Drop the {sheet.at_fault} marked ✗", "drop_at_fault")] if sheet.at_fault else []
        last = Hint("F", "Force", "force") if sheet.report.separated else drop[0] if drop else None
        ways = [Hint("a", "Check again", "approve"), Hint("m", "More examples", "more"), always]
        return [*ways, *([last] if last else []), *replace]
    return [
        Hint("a", "Approve, keep both" if conflicts else "Approve", "approve"),
        *replace,
        *questions,
        always,
    ]


def _next_step(now: Standing) -> str:
    if now.writing:
        return "Examples are arriving. You can mend them meanwhile."
    if now.sheet.lesson.always and not now.sheet.lesson.guard_examples:
        return "This has no trigger, so it will go with every prompt."
    if now.needs_examples:
        return "It has only its own words to go by, so it will be weak. An example or a topic helps."
    return "Mend any example that is on the wrong side, then approve."


def _item(state: str, text: Content | str, width: int) -> Content:
    mark, style = _MARKS[state]
    body = plain(text, "" if state == "done" else style) if isinstance(text, str) else text
    return hanging(plain(f"{mark} ", style), body, width)


def _gates(sheet: Sheet, report: GateReport, width: int) -> list[Content]:
    found = []
    if sheet.entry and not sheet.draft:
        again = f", as revision {sheet.entry.revision}" if sheet.entry.revision > 1 else ""
        said = f"It is {sheet.entry.status}{again}{', but weak' * report.weak}."
        found.append(
            _item(
                "weak" if report.weak else "done", plain(said, f"bold {WARN if report.weak else GOOD}"), width
            )
        )
    attempt = f" (attempt {sheet.draft.attempts + 1})" if sheet.draft and sheet.draft.attempts else ""
    if not report.separated:
        advice = (
            "Flip, drop or unpin what is marked ✗." if sheet.at_fault else "Check again when it is mended."
        )
        return [_item("failed", f"{' '.join(report.reasons)}{attempt} {advice}", width)]
    if report.refusals:
        verdict = "waived" if report.forced else "refused"
        said = f"Held-out check {verdict}{attempt}. {' '.join(report.refusals)}"
        return [*found, _item("weak" if report.forced else "failed", said, width)]
    said = " ".join(dict.fromkeys(filter(None, [report.summary, *report.weaknesses])))
    return [*found, *([_item("weak" if report.weak else "done", said, width)] if said else [])]


def _review(now: Standing, width: int, *, roomy: bool) -> list[Content]:
    if (review := now.review) is None:
        return []
    found = [_item("weak", doubt, width) for doubt in doubts(review)]
    if review.regression.past_prompts and not now.sheet.refused:
        hits, recent = (
            review.regression.would_fire_on,
            counted(review.regression.past_prompts, "recent prompt"),
        )
        said = f"Would have fired on {len(hits) or 'none'} of {recent}{':' if hits else '.'}"
        prompts = [line(prompt, MUTED, limit=width - 2) for prompt in hits[: _PROMPTS_SHOWN if roomy else 1]]
        fired = (
            lines(said, *prompts)
            if roomy
            else joined(said, *prompts, by=" ").truncate(width - 2, ellipsis=True)
        )
        found.append(hanging(plain("· ", MUTED), fired, width))
    return found
