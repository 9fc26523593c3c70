"""Teaching without the screen."""

import shlex

import click

from morrow_tui.cli.outcomes import fail_if_refused, outcome_json, say_outcome
from morrow_tui.cli.shared import (
    CAUSE,
    Scope,
    at_terminal,
    force_option,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.errors import EncoderError, ModelError
from morrow_tui.common.text import one_line
from morrow_tui.domain import Draft, Example
from morrow_tui.guards import describing
from morrow_tui.lessons.approval import Outcome
from morrow_tui.lessons.review import Review
from morrow_tui.lessons.triggers import describe_trigger
from morrow_tui.upkeep.tasks import check_writer

writer_option = click.option(
    "--writer",
    default="",
    metavar="MODEL",
    help="Who writes the examples: bank, ollama:NAME, openai:NAME or cli:NAME.",
)


@click.command()
@click.argument("correction")
@click.option("--yes", is_flag=True, help="Approve without asking.")
@writer_option
@click.option(
    "--positive", "positives", multiple=True, metavar="PROMPT", help="A prompt that should get the rule."
)
@click.option("--negative", "negatives", multiple=True, metavar="PROMPT", help="A near miss that should not.")
@click.option("--always/--conditional", default=None, help="Whether every prompt gets it. Default: guessed.")
@click.option("--glob", "globs", multiple=True, metavar="PATTERN", help="Also fire on files that match.")
@click.option("--command", "commands", multiple=True, metavar="PATTERN", help="Also fire on such commands.")
@click.option("--replace", "replacing", default="", metavar="ID", help="Take the place of this lesson.")
@force_option
@json_option
@scope_options
@pass_scope
def teach(
    scope: Scope,
    correction: str,
    yes: bool,
    writer: str,
    positives: tuple[str, ...],
    negatives: tuple[str, ...],
    always: bool | None,
    globs: tuple[str, ...],
    commands: tuple[str, ...],
    replacing: str,
    force: bool,
    as_json: bool,
) -> None:
    """Turn a one-line CORRECTION into a lesson. With no terminal and no --yes, it is left as a draft."""
    morrow, asking = scope.morrow, at_terminal() and not yes
    replacing = replacing and scope.lesson_id(replacing)
    check_writer(writer or morrow.settings.writer)
    examples = [Example(text, True) for text in positives] + [Example(text, False) for text in negatives]
    draft = morrow.drafts.create_draft(
        correction,
        origin="teach",
        workspace=scope.workspace,
        always=always,
        examples=examples,
        globs=globs,
        commands=commands,
        resume=True,
    )
    if asking and not writer and not morrow.settings.writer:
        pick_writer(scope)
    warn(f"Writer: {writer or morrow.teacher.current_writer()}")
    try:
        if not (draft.written and draft.lesson.examples and writer in ("", draft.writer)):
            draft = morrow.teacher.write_draft(
                draft.id, writer=writer, conditional=always is False, progress=show_progress
            )
        review = morrow.reviewer.review(draft.id)
    except (ModelError, EncoderError) as error:
        retry = _approve_command(scope, draft.id, writer)
        raise type(error)(f"{error}\nThe draft is kept. `{retry}` tries again.") from None
    _show(draft, review, with_examples=asking)
    if asking and review.conflicts and not replacing:
        rival = review.conflicts[0].lesson.id
        replacing = rival if click.confirm(f"Replace {rival}?", err=True) else ""
    outcomes = []
    if yes or (asking and click.confirm("Approve?", default=True, err=True)):
        outcomes = morrow.approver.approve(
            [draft.id], cause=CAUSE, force=force, replacing=replacing, progress=show_progress
        )
    if as_json:
        say_json(_draft_json(draft, review, outcomes))
    elif outcomes:
        say_outcome(outcomes[0])
    else:
        say(f"{draft.id}: kept as a draft. `{_approve_command(scope, draft.id)}` puts it through the gates.")
    if draft.lesson.has_head and not (draft.lesson.topics or draft.lesson.texts(positive=True)):
        warn("`morrow feedback`, `morrow ask` and `morrow topics` make it stronger.")
    fail_if_refused(outcomes)


@click.command()
@click.argument("draft_ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "every_draft", is_flag=True, help="Every draft that the workspace sees.")
@writer_option
@force_option
@scope_options
@pass_scope
def approve(scope: Scope, draft_ids: tuple[str, ...], every_draft: bool, writer: str, force: bool) -> None:
    """Put drafts through the gates, first writing examples for those that still lack them."""
    if bool(draft_ids) == every_draft:
        raise click.UsageError("Give either draft ids or --all.")
    ids = [scope.lesson_id(typed) for typed in draft_ids]
    ids = ids or [draft.id for draft in scope.morrow.catalog.list_drafts(scope.workspace)]
    if not ids:
        warn("No drafts are waiting.")
    failures = scope.morrow.teacher.write_queue(ids, writer=writer, progress=show_progress)
    ready = [draft_id for draft_id in ids if draft_id not in failures]
    outcomes = scope.morrow.approver.approve(ready, cause=CAUSE, force=force, progress=show_progress)
    for outcome in outcomes:
        say_outcome(outcome, with_cases=len(ids) == 1)
    if failures:
        raise ModelError("\n".join(f"{draft_id}: {error}" for draft_id, error in failures.items()))
    fail_if_refused(outcomes)


@click.command()
@click.argument("lesson_id", metavar="ID")
@click.argument("prompt")
@click.option("--fire/--no-fire", "should_fire", default=None, help="Whether the lesson should have fired.")
@click.option("--after", "previous", default="", metavar="PROMPT", help="The turn that PROMPT followed up.")
@scope_options
@pass_scope
def feedback(scope: Scope, lesson_id: str, prompt: str, should_fire: bool | None, previous: str) -> None:
    """Say that a lesson should, or should not, have fired on PROMPT."""
    if should_fire is None:
        raise click.UsageError("Give --fire or --no-fire.")
    outcome = scope.morrow.approver.give_feedback(
        scope.lesson_id(lesson_id),
        prompt,
        should_fire=should_fire,
        previous=previous,
        cause=CAUSE,
    )
    say_outcome(outcome, with_cases=False)
    fail_if_refused([outcome])


def _approve_command(scope: Scope, draft_id: str, writer: str = "") -> str:
    options = {"--writer": writer, "--workspace": scope.workspace, "--db": scope.db}
    return shlex.join(
        [
            "morrow",
            "approve",
            draft_id,
            *(part for flag, value in options.items() if value for part in (flag, value)),
        ]
    )


def _draft_json(draft: Draft, review: Review, outcomes: list[Outcome]) -> dict[str, object]:
    lesson, outcome = draft.lesson, outcomes[0] if outcomes else None
    return (outcome_json(outcome) if outcome else {}) | {
        "id": outcome.id if outcome and outcome.passed else draft.id,
        "status": outcome.status if outcome else "draft",
        "rule": lesson.rule,
        "when": lesson.when,
        "always": lesson.always,
        "writer": draft.writer,
        "situations": draft.situations,
        "topics": lesson.topics,
        "notes": [*draft.notes, *review.warnings],
        "positives": lesson.texts(positive=True),
        "negatives": lesson.texts(positive=False),
        "conflicts": [conflict.lesson.id for conflict in review.conflicts],
        **describing.guards_json(lesson),
    }


def pick_writer(scope: Scope) -> None:
    choices = scope.morrow.teacher.writer_choices()
    for number, choice in enumerate(choices, 1):
        where = "sends the correction off this machine" if choice.hosted else "stays on this machine"
        warn(
            f"{number}. {choice.spec}: {choice.label}; {where}{' (recommended)' if choice.recommended else ''}"
        )
    picked = click.prompt(
        "Who writes the examples?", type=click.IntRange(1, len(choices)), default=len(choices), err=True
    )
    scope.morrow.teacher.choose_writer(_model_at(scope, choices[picked - 1].spec))


def _model_at(scope: Scope, spec: str) -> str:
    """A remote server is asked for its models only now that it has been chosen."""
    from morrow_tui.models.discovery import ENDPOINTS, endpoint_models

    if spec not in ENDPOINTS:
        return spec
    if not (models := endpoint_models(spec, scope.morrow.settings)):
        raise click.ClickException(f"That server lists no chat model. Name one with --writer {spec}NAME.")
    for number, model in enumerate(models, 1):
        warn(f"{number}. {model.label}")
    picked: int = click.prompt("Which model?", type=click.IntRange(1, len(models)), err=True)
    return models[picked - 1].spec


def _show(draft: Draft, review: Review, *, with_examples: bool) -> None:
    lesson = draft.lesson
    warn(f"Rule: {lesson.rule}")
    if lesson.always or lesson.when:
        warn(f"When: {'always' if lesson.always else lesson.when}")
    if not lesson.always and (trigger := describe_trigger(lesson)):
        warn(f"Fires on: {trigger}")
    for line in describing.describe(lesson):
        warn(line)
    for call in lesson.guard_examples:
        warn(f"  {describing.example_line(call)}")
    for example in lesson.examples if with_examples else ():
        warn(f"  {'+' if example.positive else '-'} {one_line(example.text, 100)}")
    for note in (*draft.notes, *review.warnings):
        warn(note)
    for conflict in review.conflicts[:3]:
        warn(f"{conflict.lesson.id} {conflict.reason}: {one_line(conflict.lesson.rule, 100)}")
    if review.recent_prompts:
        warn(
            f"It would have fired on {len(review.would_fire_on)} of your last {review.recent_prompts} prompts."
        )
    for prompt in review.would_fire_on[:5] if with_examples else ():
        warn(f"  > {one_line(prompt, 100)}")
