"""Teaching without the screen."""

import click

from morrow_tui.cli.outcomes import fail_if_refused, outcome_json, say_outcome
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
from morrow_tui.common.errors import ModelError
from morrow_tui.common.text import one_line
from morrow_tui.service import approving, catalog, drafting, reviewing, writing
from morrow_tui.store.records import Draft, Example

force_option = click.option("--force", is_flag=True, help="Waive the held-out check. This is audited.")


@click.command()
@click.argument("correction")
@click.option("--yes", is_flag=True, help="Approve without asking.")
@click.option("--writer", default="", metavar="MODEL", help="bank, ollama:NAME, openai:NAME or cli:NAME.")
@click.option(
    "--positive", "positives", multiple=True, metavar="PROMPT", help="A prompt that should get the rule."
)
@click.option("--negative", "negatives", multiple=True, metavar="PROMPT", help="A near miss that should not.")
@click.option("--always/--conditional", default=None, help="Whether every prompt gets it. Default: guessed.")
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
    replacing: str,
    force: bool,
    as_json: bool,
) -> None:
    """Turn a one-line CORRECTION into a lesson. With no terminal and no --yes, it is left as a draft."""
    runtime, asking = scope.runtime, at_terminal() and not yes
    examples = [Example(text, True) for text in positives] + [Example(text, False) for text in negatives]
    draft = drafting.create_draft(
        runtime, correction, origin="teach", workspace=scope.workspace, always=always, examples=examples
    )
    if asking and not writer and not runtime.settings.writer:
        _pick_writer(scope)
    warn(f"Writer: {writer or writing.current_writer(runtime)}")
    try:
        draft = writing.write_draft(runtime, draft.id, writer=writer, progress=show_progress)
    except ModelError as error:
        raise ModelError(f"{error}\nThe draft is kept. `morrow approve {draft.id}` tries again.") from None
    review = reviewing.review(runtime, draft.id)
    _show(draft, review, with_examples=asking)
    if asking and review.conflicts and not replacing:
        rival = review.conflicts[0].lesson.id
        replacing = rival if click.confirm(f"Replace {rival}?", err=True) else ""
    outcomes = []
    if yes or (asking and click.confirm("Approve?", default=True, err=True)):
        outcomes = approving.approve(
            runtime, [draft.id], cause=CAUSE, force=force, replacing=replacing, progress=show_progress
        )
    if as_json:
        lesson_id = outcomes[0].draft_id or outcomes[0].id if outcomes else draft.id
        entry = next(entry for entry in catalog.list_lessons(runtime, None) if entry.id == lesson_id)
        say_json(
            (outcome_json(outcomes[0]) if outcomes else {})
            | {key: getattr(entry, key) for key in ("id", "status", "rule", "when", "always")}
            | {
                "writer": draft.writer,
                "situations": draft.situations,
                "notes": [*draft.notes, *review.warnings],
            }
            | {
                "positives": draft.lesson.texts(positive=True),
                "negatives": draft.lesson.texts(positive=False),
            }
            | {"conflicts": [conflict.lesson.id for conflict in review.conflicts]}
        )
    elif outcomes:
        say_outcome(outcomes[0])
    else:
        say(f"{draft.id}: kept as a draft. `morrow approve {draft.id}` puts it through the gates.")
    fail_if_refused(outcomes)


@click.command()
@click.argument("draft_ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "every_draft", is_flag=True, help="Every draft that the workspace sees.")
@force_option
@scope_options
@pass_scope
def approve(scope: Scope, draft_ids: tuple[str, ...], every_draft: bool, force: bool) -> None:
    """Put drafts through the gates, first writing examples for those that still lack them."""
    if bool(draft_ids) == every_draft:
        raise click.UsageError("Give either draft ids or --all.")
    ids = list(draft_ids) or [draft.id for draft in catalog.list_drafts(scope.runtime, scope.workspace)]
    failures = writing.write_queue(scope.runtime, ids, progress=show_progress)
    ready = [draft_id for draft_id in ids if draft_id not in failures]
    outcomes = approving.approve(scope.runtime, ready, cause=CAUSE, force=force, progress=show_progress)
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
    outcome = approving.give_feedback(
        scope.runtime, lesson_id, prompt, should_fire=should_fire, previous=previous, cause=CAUSE
    )
    say_outcome(outcome, with_cases=False)
    fail_if_refused([outcome])


def _pick_writer(scope: Scope) -> None:
    choices = writing.writer_choices(scope.runtime)
    for number, choice in enumerate(choices, 1):
        where = "sends the correction off this machine" if choice.hosted else "stays on this machine"
        warn(
            f"{number}. {choice.spec}: {choice.label}; {where}{' (recommended)' if choice.recommended else ''}"
        )
    picked = click.prompt(
        "Who writes the examples?", type=click.IntRange(1, len(choices)), default=len(choices), err=True
    )
    writing.choose_writer(scope.runtime, choices[picked - 1].spec)


def _show(draft: Draft, review: reviewing.Review, *, with_examples: bool) -> None:
    lesson = draft.lesson
    warn(f"Rule: {lesson.rule}")
    if lesson.always or lesson.when:
        warn(f"When: {'always' if lesson.always else lesson.when}")
    if draft.situations:
        warn(f"From the bank: {', '.join(draft.situations)}")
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
