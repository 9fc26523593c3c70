"""`morrow topics` and `morrow ask`: making a lesson's trigger fit."""

import click

from morrow_tui.cli.outcomes import fail_if_refused, say_outcome
from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    at_terminal,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.text import counted, one_line
from morrow_tui.lessons.questions import USUAL_NUMBER, NeedsConsentError, UnsurePrompt
from morrow_tui.lessons.triggers import describe_trigger

_SHOWN = 12


@click.command()
@click.argument("lesson_id", metavar="ID")
@click.argument("names", metavar="[TOPIC]...", nargs=-1)
@click.option("--widen", is_flag=True, help="Take in more topics.")
@click.option("--narrow", is_flag=True, help="Drop some.")
@scope_options
@pass_scope
def topics(scope: Scope, lesson_id: str, names: tuple[str, ...], widen: bool, narrow: bool) -> None:
    """Show the topics that a lesson fires on, or change them. A live lesson goes through the gates again."""
    if widen + narrow + bool(names) > 1:
        raise click.UsageError("Give only one of topics, --widen and --narrow.")
    morrow, lesson_id = scope.morrow, scope.lesson_id(lesson_id)
    if not (widen or narrow or names):
        for choice in morrow.triggers.choices(morrow.catalog.get_lesson(lesson_id))[:_SHOWN]:
            say(f"{'*' if choice.chosen else ' '} {choice.id}: {choice.label}")
        return
    was_draft = lesson_id in {draft.id for draft in morrow.catalog.list_drafts(None)}
    with morrow.drafts.editing(lesson_id, origin=CAUSE):
        if names:
            draft = morrow.triggers.choose(lesson_id, names)
        else:
            draft = (morrow.triggers.widen if widen else morrow.triggers.narrow)(lesson_id)
    say(f"Fires on: {describe_trigger(draft.lesson) or 'its own examples'}")
    if draft.lesson.topics:
        say(f"Topics: {' '.join(draft.lesson.topics)}")
    if not was_draft:
        outcomes = morrow.approver.approve([lesson_id], cause=CAUSE, progress=show_progress)
        say_outcome(outcomes[0], with_cases=False)
        fail_if_refused(outcomes)


@click.command()
@click.argument("lesson_id", metavar="ID")
@click.argument("chats", nargs=-1)
@click.option("-n", "--number", default=USUAL_NUMBER, type=click.IntRange(1), help="How many.")
@click.option("--writer", default="", metavar="MODEL", help="Let this model answer instead of you.")
@click.option("--share-prompts", is_flag=True, help="Agree that a hosted writer is sent those prompts.")
@json_option
@scope_options
@pass_scope
def ask(
    scope: Scope,
    lesson_id: str,
    chats: tuple[str, ...],
    number: int,
    writer: str,
    share_prompts: bool,
    as_json: bool,
) -> None:
    """Show the past prompts that a lesson is least sure of, and take yes or no for each.

    They come from CHATS (transcripts or exports), or else from the activity log. With no terminal they are
    only listed, and `morrow feedback` answers one.
    """
    morrow, lesson_id = scope.morrow, scope.lesson_id(lesson_id)
    asked = morrow.questions.least_sure(lesson_id, chats, number=number, progress=show_progress)
    if not asked:
        warn("There are no past prompts to ask about. Name a transcript or a chat export.")
    answers = []
    if writer and asked:
        answers = _by_writer(scope, lesson_id, asked, writer, share_prompts)
    elif at_terminal() and not as_json:
        answers = _by_user(asked)
    outcome, given = morrow.questions.answer(lesson_id, answers, cause=CAUSE), dict(answers)
    if as_json:
        say_json(
            [
                {"prompt": q.prompt, "context": q.context, "score": q.score, "fire": given.get(q)}
                for q in asked
            ]
        )
    elif writer or not at_terminal():
        for question in asked:
            word = {True: "yes  ", False: "no   ", None: ""}[given.get(question)]
            say(f"{question.score:.2f}  {word}{one_line(question.prompt, 200)}")
    if answers:
        warn(f"Learned from {counted(len(answers), 'answer')}.")
    if outcome and not as_json:
        say_outcome(outcome, with_cases=False)
    fail_if_refused([outcome] if outcome else [])


def _by_user(asked: list[UnsurePrompt]) -> list[tuple[UnsurePrompt, bool]]:
    answers = []
    for at, question in enumerate(asked, 1):
        after = f" (after: {one_line(question.context, 80)})" if question.context else ""
        warn(f"\n{at}/{len(asked)}  {one_line(question.prompt, 400)}{after}")
        warn("Should this get the rule? y yes, n no, q stop; any other key skips")
        if (key := click.getchar().lower()) == "q":
            break
        answers += [(question, key == "y")] if key in ("y", "n") else []
    return answers


def _by_writer(
    scope: Scope, lesson_id: str, asked: list[UnsurePrompt], writer: str, agreed: bool
) -> list[tuple[UnsurePrompt, bool]]:
    try:
        return scope.morrow.questions.writer_answers(
            lesson_id, asked, writer=writer, may_leave_machine=agreed
        )
    except NeedsConsentError as error:
        if not (at_terminal() and click.confirm(f"{error} Send them?", err=True)):
            raise NeedsConsentError(f"{error} Nothing was sent. --share-prompts agrees to it.") from None
    return _by_writer(scope, lesson_id, asked, writer, agreed=True)
