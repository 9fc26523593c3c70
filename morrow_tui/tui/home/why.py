"""Two tabs, in plain sentences: why the chosen lesson did as it did, and what an assistant is sent."""

from collections import defaultdict
from functools import partial

from textual.content import Content

from morrow_tui.common.text import counted, one_line
from morrow_tui.conversation.briefing import REASONS
from morrow_tui.conversation.feed import Tried
from morrow_tui.domain import ActivityRow, Draft, Effect, Entry
from morrow_tui.guards.cases import example_line
from morrow_tui.morrow import Morrow
from morrow_tui.scopes import scope_name
from morrow_tui.selection.injection import CLOSING, OPENING
from morrow_tui.tui.home.lessons import DraftGroup
from morrow_tui.tui.home.tabs import Viewed, remark
from morrow_tui.tui.home.weights import highlighted, waterfall
from morrow_tui.tui.text import (
    BAD,
    GOOD,
    MUTED,
    WARN,
    ago,
    clock,
    figure,
    fires,
    joined,
    line,
    listed,
    named,
    plain,
)
from morrow_tui.tui.widgets.table import TextRow
from morrow_tui.tui.wording import EFFECTS, EVENTS, gate_rows, labelled_rows, note, scope_words, wording_rows

_TELLING = 0.5
"""A word must add this much to the logit before a sentence gives it as a reason."""
_WHAT = {
    "command": "command",
    "create": "new file",
    "delete": "deletion",
    "write": "edit",
    "text": "edit",
    "tool": "call",
}
_WOULD: dict[Effect, str] = {
    "deny": "This {what} would be stopped by {names}.",
    "ask": "You would be asked before this {what}, because of {names}.",
    "hold": "This {what} would be held once, if the model had not been told {names}.",
    "remind": "This {what} would go through, with a reminder of {names}.",
}
_WAS = {
    "held": "Held once, so that {} was read first.",
    "stopped": "Stopped by {}.",
    "breached": "It went through, and breaks {}.",
    "allowed": "You let it through, in spite of {}.",
}
_GAP = TextRow(Content())


def why_rows(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    chosen, tried = viewed.chosen, viewed.tried
    if isinstance(chosen, DraftGroup):
        return [
            TextRow(line(draft.lesson.rule), plain(f"{draft.origin:<11.10}", MUTED))
            for draft in chosen.drafts
        ]
    if isinstance(chosen, Draft):
        where = f"{scope_words(chosen.lesson.workspace)}, from {chosen.origin}"
        gates = gate_rows(chosen.report, chosen.lesson) if chosen.report else []
        return [*wording_rows(chosen.lesson), *labelled_rows(("Scope", where)), *gates]
    rows = []
    if tried:
        rows += _about_a_call(morrow, tried, chosen) if tried.call else _about_a_prompt(morrow, viewed, tried)
    if chosen:
        rows += [*[_GAP] * bool(rows and viewed.roomy), *_record(morrow, viewed, chosen)]
    return rows or remark("Why a lesson fires, or stops a call, appears here.")


def sent_rows(morrow: Morrow, viewed: Viewed) -> list[TextRow]:
    """For a prompt, the exact text at the start of a conversation, under what was left out of it and why."""
    tried, to = viewed.tried, viewed.recipient
    if tried and tried.call:
        told = joined(*(found.reason or found.lesson.rule for found in tried.findings.values()), by="\n\n")
        return [TextRow(told)] if told else remark("The model is told nothing about this.")
    if not (to and tried and tried.row.prompt.strip()):
        return remark("The exact text that your assistant would be given appears here.")
    board, profile = morrow.feed.sent_with(tried.row, to), to.connection.profile
    live, left_out = [score for score in board.scores if score.lesson.status == "live"], defaultdict(list)
    for score in live:
        if score.why_not and score.why_not != "not selected":
            left_out[score.why_not].append(score.lesson)
    said = f"{to.title} would get {sum(score.sent for score in live):,} of {counted(len(live), 'rule')}"
    size = f"{profile}, {counted(len(board.injection.text), 'character')}"
    return [
        TextRow(joined(plain(said, "bold"), plain(size, MUTED), by=" · ")),
        *(note("warn", warning) for warning in board.warnings),
        *(note("warn", f"Not sent: {listed(lessons)}: {REASONS[why]}.") for why, lessons in left_out.items()),
        *(
            TextRow(
                plain(text, MUTED if text in (OPENING, CLOSING) else GOOD if text[:2] in ("- ", "  ") else "")
            )
            for text in board.injection.text.splitlines()
        ),
    ]


def _about_a_prompt(morrow: Morrow, viewed: Viewed, tried: Tried) -> list[TextRow]:
    row, lesson = tried.row, viewed.lesson
    prompt, sums = plain(row.prompt), []
    if row.fault or tried.problem:
        said = (
            f"✗ The prompt went through without its lessons. {row.fault}"
            if row.fault
            else f"✗ {tried.problem}"
        )
        verdict = plain(said, BAD)
    elif lesson is None:
        verdict = Content()
    elif lesson.has_head and lesson.id in tried.scores and any(map(str.isalnum, row.prompt)):
        why = morrow.inspector.why(lesson.id, row.prompt, row.context)
        parts, nearest = why.breakdown, why.nearest_positive
        like = f"“{one_line(nearest.text, 80)}”" if nearest else "its rule"
        words = " and ".join([f"“{w.text}”" for w in parts.words if w.contribution >= _TELLING][:2])
        if fires(parts.score):
            this = "after the prompt before it, this" if parts.view.kind == "follow-up" else "this"
            because = f", because {this} is like {like}{f', and it says {words}' * bool(words)}."
            verdict = joined(plain(f"● Fires at {figure(parts.score)}", f"bold {GOOD}"), because)
        else:
            verdict = joined(
                plain(f"○ Quiet at {figure(parts.score)}", "bold"), f". It is for prompts like {like}."
            )
        prompt = highlighted(row.prompt, parts)
        sums = [_GAP, TextRow(partial(waterfall, parts))] * viewed.roomy
    else:
        verdict = plain(_unscored(lesson), "bold")
    return [
        *[TextRow(verdict)] * bool(verdict),
        *labelled_rows(("After", line(row.context, MUTED)), ("Prompt", prompt), ("From", _origin(row))),
        *sums,
    ]


def _unscored(lesson: Entry) -> str:
    if lesson.status == "paused":
        return "○ It is not scored while it is paused."
    if lesson.told_always:
        return (
            "● It is always on." if lesson.always else "● It has no head yet, so it goes with every prompt."
        )
    return (
        "○ It is not scored here."
        if lesson.has_head
        else "○ It goes by calls and replies, and not by the prompt."
    )


def _about_a_call(morrow: Morrow, tried: Tried, lesson: Entry | None) -> list[TextRow]:
    """What happened then, and what would happen now if that differs."""
    assert tried.call
    row, findings, rows = tried.row, [*tried.findings.values()], []
    what = _WHAT.get(tried.call.kind, tried.call.kind)
    if row.event in _WAS:
        acted = morrow.snapshot().entries.get(row.selected[0]) if row.selected else None
        said = _WAS[row.event].format(named(acted, 80) if acted else "Morrow")
        said = said.replace("Stopped", "Sent back", 1) if what == "reply" else said
        mark = EVENTS[row.event]
        said = f"Shadow mode let it through. Otherwise: {said}" if row.shadow else said
        rows.append(TextRow(plain(said, "bold"), mark[:2]))
    if not findings:
        rows.append(
            TextRow(
                plain(f"No lesson would stop this {what}{' now' * bool(rows)}.", "bold"), plain("○ ", GOOD)
            )
        )
    elif not (rows and row.selected[:1] and row.selected[0] in tried.findings):
        effect = findings[0].effect
        names = listed([found.lesson for found in findings if found.effect == effect], limit=60)
        said = "This reply would be sent back once, for {names}." if what == "reply" else _WOULD[effect]
        shadow = " Shadow mode would only log that." * morrow.settings.shadow
        rows.append(TextRow(plain(said.format(what=what, names=names) + shadow, "bold"), EFFECTS[effect][:2]))
    finding = tried.findings.get(lesson.id) if lesson else None
    is_all = finding and finding.detail == f"It runs: {tried.call.text}"
    detail = finding.detail if finding and not is_all else ""
    return [
        *rows,
        *labelled_rows(("Call", example_line(tried.call)), ("Because", detail), ("From", _origin(row))),
    ]


def _origin(row: ActivityRow) -> Content:
    if not row.id:
        return Content()
    parts = (
        row.source,
        scope_name(row.workspace) if row.workspace else "",
        clock(row.time, "%b %d %H:%M"),
        row.profile,
        f"store r{row.revision}" if row.revision else "",
        plain("shadow: nothing was sent", WARN) if row.shadow and not row.event else "",
    )
    return joined(*parts, by=" · ").stylize_before(MUTED)


def _record(morrow: Morrow, viewed: Viewed, lesson: Entry) -> list[TextRow]:
    sheet = viewed.sheet(morrow)
    if not sheet:
        return []
    counts, report = morrow.tally.counts([lesson])[lesson.id], sheet.report
    tally = [f"{name} {getattr(counts, name):,}" for name in ("told", "held", "stopped", "breached")]
    tally += [f"{counts.shadow:,} more in shadow mode"] * bool(counts.shadow)
    [impact] = morrow.activity.ranking([lesson], "month")
    file = morrow.team.file_of(lesson.workspace)
    sharing = (
        ", personal"
        if lesson.id in morrow.team.personal_lessons()
        else f", shared in {file.name}"
        if file
        else ""
    )
    fired = f"fired {counted(impact.fires, 'time')} this month" * lesson.has_head
    paused = plain("‖ Paused: it is neither told nor enforced.", WARN) if lesson.status == "paused" else ""
    return [
        *labelled_rows(("State", paused)),
        *wording_rows(sheet.lesson),
        *labelled_rows(
            ("Scope", scope_words(lesson.workspace) + sharing),
            (
                "Overlap",
                f"Fires on the same examples as {listed(viewed.overlapping)}." if viewed.overlapping else "",
            ),
            ("Weak", plain(" ".join(report.reasons), WARN) if report and report.weak else ""),
            ("So far", plain(" · ".join(filter(None, [*tally, fired])), MUTED)),
            ("Misses", plain(report.summary if report and not report.weak else "", MUTED)),
            ("Id", plain(f"{lesson.id}, revision {lesson.revision}, taught {ago(lesson.created)}", MUTED)),
        ),
    ]
