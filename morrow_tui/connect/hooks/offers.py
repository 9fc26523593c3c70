"""Drafts and facts that are shown in a conversation, and the user's answer to them."""

from collections.abc import Sequence

from morrow_tui.common.text import counted, one_line, rule_name
from morrow_tui.connect.hooks.answers import MAX_SHOWN
from morrow_tui.connect.hooks.hook_call import ORIGIN, HookCall
from morrow_tui.connect.hooks.wording import place
from morrow_tui.conversation.state import Offered, Undoable
from morrow_tui.domain import Draft, Entry, Lesson
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.describing import describe, enforcement_line, example_side, guard_in_full
from morrow_tui.lessons.review import Review

NO_DRAFT = "No draft from this conversation is waiting. Teach one with `morrow: use pnpm, not npm`."
_LOOSENS = "That takes protection away, so only `morrow: replace` makes it live. `morrow: no` drops it."


def offer(
    hook: HookCall,
    drafts: Sequence[Draft],
    reviews: Sequence[Review] = (),
    facts: Sequence[tuple[str, str]] = (),
) -> list[str]:
    """Show drafts, and facts by id and text. From now on a `yes` means these, as they are."""
    main = hook.main
    reviews = reviews or [hook.morrow.reviewer.review(draft.id) for draft in drafts]
    lines = []
    for review in reviews:
        lesson = review.draft.lesson
        made = "mended guard of" if review.draft.base_revision else "draft"
        lines += [
            f"Morrow saved the {made} “{one_line(lesson.rule)}” {place(lesson.workspace)}.",
            *review.lines(),
        ]
        lines += filter(None, [hook.morrow.team.sharing_note(review.draft.id)])
        if outer := hook.morrow.scopes.would_hide(lesson.workspace):
            lines.append(
                f"Once you approve it, this project is a workspace of its own, out of reach of the lessons of {outer}."
            )
    lines += [f"Morrow would keep the fact “{one_line(text)}”." for _, text in facts]
    if sum(len(line) + 1 for line in lines) > MAX_SHOWN - 300:
        main.state.offered = Offered()
        return [
            f"Morrow saved {counted(len(reviews), 'draft')}, too long to show here. Run `morrow` to review them."
        ]
    rivals = [conflict.lesson.tag for review in reviews for conflict in review.conflicts]
    main.state.offered = Offered(
        {main.fingerprint(review.draft.id): _mark(hook, review.draft.lesson) for review in reviews},
        [main.fingerprint(fact_id) for fact_id, _ in facts],
        rivals[0] if rivals else "",
        any(review.no_longer_stopped for review in reviews),
        len(main.state.undoable),
    )
    if refused := next((review for review in reviews if not review.passed), None):
        return [*lines, *(one_line(each, 200) for each in refused.failures[:3]), _way_on(refused)[-1]]
    if main.state.offered.loosens:
        return [*lines, _LOOSENS]
    more = (
        " `morrow: replace` puts it in that rule's place."
        if rivals and not any(r.draft.lesson.overrides for r in reviews)
        else ""
    )
    more += " `morrow: show` shows its program." * any(
        guard.check for r in reviews for guard in r.draft.lesson.guards
    )
    return [*lines, f"`morrow: yes` makes it live, and `morrow: no` drops it.{more}"]


def approve(hook: HookCall, *, replace_rival: bool = False, force: bool = False) -> list[str]:
    morrow, conversation, state = hook.morrow, hook.conversation, hook.conversation.state
    offered, drafts = state.offered, waiting_drafts(hook)
    if not (drafts or offered.facts):
        return ["`morrow: accept` takes your team's changes." if offered.changes else NO_DRAFT]
    if has_changed(hook, drafts):
        return ["The draft has changed since you saw it.", *offer(hook, drafts)]
    if offered.loosens and not replace_rival:
        return [_LOOSENS]
    replace_rival = replace_rival and not any(draft.base_revision for draft in drafts)
    before = morrow.snapshot().entries
    rival = (
        next((entry for entry in before.values() if entry.tag == offered.rival), None)
        if replace_rival
        else None
    )
    if replace_rival and (rival is None or len(drafts) != 1):
        return ["Say which lesson it replaces, with some of its words: `morrow: replace WORDS`."]
    if rival and drafts[0].lesson.workspace and not rival.workspace:  # Other projects keep the global rule.
        morrow.drafts.override(drafts[0].id, [rival.tag])
        rival = None
    outcomes = morrow.teacher.approve(
        [d.id for d in drafts], cause=ORIGIN, force=force, replacing=rival.id if rival else ""
    )
    lines, done = [], []
    for draft, outcome in zip(drafts, outcomes, strict=True):
        if not outcome.passed:
            lines += [
                f"The gates refused {rule_name(draft.lesson.rule)}.",
                *_way_on(morrow.reviewer.review(draft.id)),
            ]
            continue
        if rival and rival.status == "paused":  # It is the old rule that was paused.
            morrow.catalog.set_paused(rival.id, False, cause=ORIGIN)
            done.append(Undoable("resume", rival.tag))
        new, old = morrow.snapshot().entries[outcome.id], before.get(outcome.id)
        del offered.drafts[conversation.fingerprint(draft.id)]
        state.subject, state.owed = new.tag, [*state.owed, new.tag]
        done.append(Undoable("revise", new.tag, new.revision) if old else Undoable("teach", new.tag))
        lines += _live(hook, new, rival)
        lines += [f"It is weak. {' '.join(outcome.report.reasons)}"] if outcome.report.weak else []
    if facts := facts_by_mark(hook, offered.facts):
        approved = morrow.memory.approve(facts, workspace=hook.event.workspace, cause=ORIGIN)
        lines.append(f"Morrow keeps {counted(len(approved), 'fact')}.")
        done += [Undoable("fact", mark) for mark in offered.facts]
    offered.facts, state.awaited = [], ""
    if done:
        state.undoable.append(done)
        hook.afterwards.append(morrow.approver.finish_heads_in_background)
        can_widen = any(
            outcome.passed and draft.lesson.workspace for draft, outcome in zip(drafts, outcomes, strict=True)
        )
        lines.append(
            "`morrow: undo` takes it back" + (", and `morrow: everywhere` widens it." if can_widen else ".")
        )
    return lines


def has_changed(hook: HookCall, drafts: Sequence[Draft]) -> bool:
    """Since the user was shown them."""
    shown = hook.main.state.offered.drafts
    return any(shown[hook.main.fingerprint(draft.id)] != _mark(hook, draft.lesson) for draft in drafts)


def decline(hook: HookCall) -> list[str]:
    state = hook.conversation.state
    drafts = waiting_drafts(hook) or drafts_by_mark(hook, [state.awaited, *state.proposed])
    facts = facts_by_mark(hook, state.offered.facts)
    state.offered, state.awaited, state.proposed = Offered(), "", []
    for draft in drafts:
        hook.morrow.discard_draft(draft.id, cause=ORIGIN)
    if facts:
        hook.morrow.memory.decline(facts, workspace=hook.event.workspace, cause=ORIGIN)
    if drafts or facts:
        state.undoable.append([Undoable("drop")])
    lines = [f"Morrow dropped the draft {rule_name(draft.lesson.rule)}." for draft in drafts]
    return [*lines, *([f"Morrow dropped {counted(len(facts), 'fact')}."] if facts else [])] or [NO_DRAFT]


def show(hook: HookCall) -> list[str]:
    """The waiting drafts down to their cases and programs."""
    return [line for draft in waiting_drafts(hook) for line in in_full(draft.lesson)] or [NO_DRAFT]


def in_full(lesson: Lesson) -> list[str]:
    programs = [
        line.replace("    ", "· ") for guard in lesson.guards for line in guard_in_full(guard).splitlines()
    ]
    cases = [f"{example_side(case)}: {example_text(case)}" for case in lesson.guard_examples]
    return [rule_name(lesson.rule, MAX_SHOWN), *programs, *cases]


def waiting_drafts(hook: HookCall) -> list[Draft]:
    return drafts_by_mark(hook, [*hook.main.state.offered.drafts])


def facts_by_mark(hook: HookCall, marks: Sequence[str]) -> list[str]:
    known = hook.morrow.memory.facts(hook.event.workspace) if marks else []
    return [fact.id for fact in known if hook.main.fingerprint(fact.id) in marks]


def effects(lesson: Lesson | Entry) -> list[str]:
    return [*describe(lesson), enforcement_line(lesson)]


def drafts_by_mark(hook: HookCall, marks: Sequence[str]) -> list[Draft]:
    drafts = hook.morrow.catalog.list_drafts(None) if any(marks) else []
    return [draft for draft in drafts if hook.main.fingerprint(draft.id) in marks]


def _way_on(review: Review) -> list[str]:
    if review.guards.blocking and review.report.separated:
        ways = "`morrow: replace` puts it in that rule's place, `morrow: both` keeps both, and `morrow: no` drops it."
        return [*(f"{clash.words}." for clash in review.guards.blocking), ways]
    waiving = "`morrow: anyway` makes it live all the same. " if review.report.separated else ""
    return [*review.report.reasons, f"{waiving}Run `morrow` to mend it, or drop it with `morrow: no`."]


def _live(hook: HookCall, new: Entry, replaced: Entry | None) -> list[str]:
    instead = ", in place of the old rule" if replaced else ""
    live = f"{rule_name(new.rule)} is {new.status} {place(new.workspace)}{instead}."
    return [live, *filter(None, [hook.morrow.team.sharing_note(new.id)])]


def _mark(hook: HookCall, lesson: Lesson) -> str:
    reach = (lesson.when, lesson.workspace, lesson.overrides)
    return hook.main.fingerprint(repr((lesson.rule, *reach, lesson.guards, lesson.excused)))
