"""Teaching without the screen."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path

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
from morrow_tui.common.errors import EncoderError, InputError, ModelError
from morrow_tui.common.files import read_text
from morrow_tui.common.text import one_line
from morrow_tui.domain import Example
from morrow_tui.guards import describing
from morrow_tui.guards.cases import example_text
from morrow_tui.lessons.approval import Outcome
from morrow_tui.lessons.review import Review
from morrow_tui.upkeep.tasks import check_writer

writer_option = click.option(
    "--writer",
    default="",
    metavar="MODEL",
    help="Who writes the lesson: bank, ollama:NAME, openai:NAME or cli:NAME.",
)

past_option = click.option(
    "--past",
    "transcripts",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    metavar="TRANSCRIPT",
    help="Also replay its guards on the calls in these Claude Code or Codex transcripts.",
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
@past_option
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
    transcripts: tuple[Path, ...],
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
        drafts = [draft]
        if not (draft.written and writer in ("", draft.writer)):
            drafts = morrow.teacher.write_draft(
                draft.id, writer=writer, conditional=always is False, progress=show_progress
            )
        reviews = [
            morrow.reviewer.review(
                d.id, replacing=replacing, force=force, transcripts=transcripts, progress=show_progress
            )
            for d in drafts
        ]
    except (ModelError, EncoderError) as error:
        retry = _approve_command(scope, drafts[0].id, writer)
        raise type(error)(f"{error}\nThe draft is kept. `{retry}` tries again.") from None
    if replacing and len(reviews) > 1:
        raise InputError(
            "That makes several lessons, and only one can replace another. They are kept as drafts."
        )
    outcomes = [_settle(scope, review, replacing, yes=yes, force=force, quiet=as_json) for review in reviews]
    if as_json:
        first, *others = map(_draft_json, reviews, outcomes)
        say_json(first | {"others": others})
    morrow.approver.finish_heads_in_background()
    fail_if_refused([outcome for outcome in outcomes if outcome])


@click.command()
@click.argument("file", default="-")
@click.option("--guide", is_flag=True, help="Print the guide and the schema.")
@json_option
@scope_options
@pass_scope
def propose(scope: Scope, file: str, guide: bool, as_json: bool) -> None:
    """Put a proposal, as JSON, through the gates and save it as drafts. It never goes live.

    It belongs to the current project, unless --global or --workspace says otherwise. Exits 1 if anything fails.
    """
    if guide:
        from morrow_tui.lessons.writer.requests import guide_in_full

        say(guide_in_full())
        return
    morrow = scope.morrow
    workspace = (
        scope.workspace if scope.named or scope.here or scope.global_only else morrow.scopes.project_of()
    )
    submission, facts = morrow.propose(read_text(file), workspace=workspace)
    failures = submission.failures
    if as_json:
        drafts = [_draft_json(review, None) for review in submission.reviews]
        say_json(
            {
                "passed": not failures,
                "failures": failures,
                "drafts": drafts,
                "facts": [fact.id for fact in facts],
            }
        )
    else:
        for review in submission.reviews:
            say("\n    ".join([f"{review.draft.id}: {review.draft.lesson.rule}", *review.lines()]))
        for line in (
            *(f"{fact.id}: proposed. {fact.text}" for fact in facts),
            *(f"Failed: {each}" for each in failures),
        ):
            say(line)
        if submission.reviews and not failures:
            say("It is only a draft. The user approves it in the app, or with `morrow approve`.")
        elif not (failures or facts):
            say(submission.question or submission.no_lesson)
    if failures or not (submission.reviews or facts or submission.known or submission.question):
        raise SystemExit(1)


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
    for draft_id in ids:
        scope.morrow.catalog.get_draft(draft_id)
    ready, failures = scope.morrow.teacher.write_queue(ids, writer=writer, progress=show_progress)
    outcomes = scope.morrow.teacher.approve(ready, cause=CAUSE, force=force, progress=show_progress)
    scope.morrow.approver.finish_heads_in_background()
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


def _settle(
    scope: Scope, review: Review, replacing: str, *, yes: bool, force: bool, quiet: bool
) -> Outcome | None:
    """Show a draft, and approve it if the user agrees."""
    morrow, draft, asking = scope.morrow, review.draft, at_terminal() and not yes
    _show(review, with_examples=asking)
    if note := morrow.team.sharing_note(draft.id):
        warn(note)
    rival = next(
        (
            conflict.lesson
            for conflict in review.conflicts
            if conflict.lesson.tag not in draft.lesson.overrides
        ),
        None,
    )
    if asking and rival and not replacing and click.confirm(f"Replace {rival.id}?", err=True):
        if draft.lesson.workspace and not rival.workspace:  # Other projects keep the global rule.
            morrow.drafts.override(draft.id, [rival.tag])
        else:
            replacing = rival.id
    outcome = None
    if yes or (asking and click.confirm("Approve?", default=True, err=True)):
        [outcome] = morrow.teacher.approve(
            [draft.id], cause=CAUSE, force=force, replacing=replacing, progress=show_progress
        )
    if outcome and not quiet:
        say_outcome(outcome)
    elif not quiet:
        say(f"{draft.id}: kept as a draft. `{_approve_command(scope, draft.id)}` puts it through the gates.")
    if review.guards.blocking and not (outcome and outcome.passed):
        warn(
            f"`--replace {review.guards.blocking[0].other.id}` puts it in that lesson's place, "
            "and `--force` keeps both."
        )
    if draft.lesson.has_head and not (draft.lesson.topics or draft.lesson.texts(positive=True)):
        warn("`morrow feedback`, `morrow ask` and `morrow topics` make it stronger.")
    return outcome


def _draft_json(review: Review, outcome: Outcome | None) -> dict[str, object]:
    draft, lesson = review.draft, review.draft.lesson
    # Approval takes over the draft's head, and does not look at past prompts again.
    return (outcome_json(replace(outcome, regression=review.regression)) if outcome else {}) | {
        "id": outcome.id if outcome and outcome.passed else draft.id,
        "status": outcome.status if outcome else "draft",
        "rule": lesson.rule,
        "when": lesson.when,
        "always": lesson.always,
        "writer": draft.writer,
        "situations": draft.situations,
        "topics": lesson.topics,
        "notes": draft.notes,
        "positives": lesson.texts(positive=True),
        "negatives": lesson.texts(positive=False),
        "conflicts": [conflict.lesson.id for conflict in review.conflicts],
        "gates": [*map(asdict, review.report.lines)],
        "replayed": review.guards.replayed,
        "would_stop": [*map(example_text, review.guards.would_stop)],
        **describing.guards_json(lesson),
    }


def pick_writer(scope: Scope) -> None:
    choices = scope.morrow.teacher.writer_choices()
    for number, choice in enumerate(choices, 1):
        warn(
            f"{number}. {choice.label}{' (recommended)' * (number == 1)}. {choice.terms(scope.morrow.settings)}"
        )
    picked = click.prompt(
        "Who writes your lessons?", type=click.IntRange(1, len(choices)), default=1, err=True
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


def _show(review: Review, *, with_examples: bool) -> None:
    lesson = review.draft.lesson
    warn(f"Rule: {lesson.rule}")
    for line in review.lines():
        warn(line)
    for call in lesson.guard_examples if with_examples else review.guards.misplaced:
        warn(f"  {describing.example_side(call)}: {example_text(call)}")
    for guard in lesson.guards if with_examples else ():
        if guard.check:
            warn(describing.guard_in_full(guard))
    for example in lesson.examples if with_examples else ():
        warn(f"  {'+' if example.positive else '-'} {one_line(example.text, 100)}")
    regression = review.regression
    if regression.past_prompts and lesson.has_head:
        warn(
            f"It would have fired on {len(regression.would_fire_on)} of your last {regression.past_prompts} prompts."
        )
    for prompt in regression.would_fire_on[:5] if with_examples else ():
        warn(f"  > {one_line(prompt, 100)}")
