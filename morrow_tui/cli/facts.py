"""`morrow facts`."""

from dataclasses import asdict
from functools import partial

import click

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
from morrow_tui.common.files import read_text, scan_records
from morrow_tui.common.text import counted, one_line
from morrow_tui.domain import StoredFact
from morrow_tui.erasure.eraser import BLOCKED
from morrow_tui.facts.dates import today
from morrow_tui.facts.ledger import OF_A_PAIR, OF_AN_OFFER, Doubt
from morrow_tui.facts.memory import CURRENT, EVER_STATED

_LISTED = ("id", "text", "state", "subject", "date", "source", "line", "workspace")


@click.group()
@scope_options
def facts() -> None:
    """Remember what is so, and recall it."""


@facts.command()
@click.argument("text")
@click.option(
    "--date", default="", metavar="DATE", help="The day, month or year from which it holds. Default: today."
)
@click.option("--beside", is_flag=True, help="Keep it beside similar facts: merge and replace nothing.")
@scope_options
@pass_scope
def add(scope: Scope, text: str, date: str, beside: bool) -> None:
    """Save one fact, approved. A repeat is merged, and an outdated fact replaced. In doubt, both are kept."""
    kept = scope.morrow.memory.remember(
        text, date=date, workspace=scope.workspace, cause=CAUSE, beside=beside
    )
    is_new = kept.outcome in ("new", "outdated")
    say(f"{'Saved' if is_new else 'Already known'} as {kept.fact.id}: {kept.fact.text}")
    if kept.outcome == "merged":
        say("Your new wording is kept with it. If it means something else, add it again with --beside.")
    if kept.outcome == "outdated":
        say(f"It is history, since “{one_line(kept.linked[0].text)}” is later.")
    for old in kept.replaces:
        since = f" from {kept.fact.date}" * (kept.fact.date > today())
        say(f"It replaces “{one_line(old.text)}”{since} (`morrow facts approve {old.id}` keeps both).")
    for doubt in scope.morrow.memory.doubts(scope.workspace) if is_new else ():
        if kept.fact.number in (doubt.fact.number, doubt.older and doubt.older.number):
            _ask(doubt)
    if kept.warning:
        warn(kept.warning)


@facts.command()
@json_option
@scope_options
@pass_scope
def questions(scope: Scope, as_json: bool) -> None:
    """List what Morrow asks about your facts. The app asks them too."""
    found = scope.morrow.memory.doubts(scope.workspace)
    if as_json:
        return say_json(
            [
                {"id": doubt.id, "question": doubt.question, "answers": list(doubt.answers)}
                | {"fact": _json(doubt.fact), "older": doubt.older and _json(doubt.older)}
                for doubt in found
            ]
        )
    for doubt in found:
        _ask(doubt)
    if not found:
        warn("There are no questions about your facts.")


@facts.command()
@click.argument("doubt_id", metavar="QUESTION")
@click.argument("choice", type=click.Choice([*OF_A_PAIR, *OF_AN_OFFER]))
@scope_options
@pass_scope
def answer(scope: Scope, doubt_id: str, choice: str) -> None:
    """Answer one of `morrow facts questions`.

    Of two facts, the `newer` or the `older` holds, or `both` do, or they are the `same`. An offer becomes a
    draft `lesson`, or stays a `fact`.
    """
    answered = scope.morrow.memory.answer(doubt_id, choice, cause=CAUSE)
    say(answered.summary)
    if answered.draft_id:
        warn(f"Review it in the app, or run: morrow approve {answered.draft_id}")


@facts.command()
@click.argument("transcript")
@click.option(
    "--model", metavar="MODEL", help="Default: the writer, or else chat_model. `none` only stores the turns."
)
@scope_options
@pass_scope
def distil(scope: Scope, transcript: str, model: str | None) -> None:
    """Propose facts from a transcript, a chat export or a folder of them. Run it again to resume."""
    opened = scope.morrow.memory.open_model(model)
    if opened:
        warn(f"Distilling with {opened.name} ({'hosted' if opened.hosted else 'local'}).")
    result = scope.morrow.memory.distil(
        transcript, opened, workspace=scope.workspace, cause=CAUSE, progress=show_progress
    )
    for fact in result.new.values():
        say(f"{fact.id}  {one_line(fact.text)}")
    for problem in result.skipped:
        warn(f"Skipped: {problem}")
    say(str(result))
    if result.warning:
        warn(result.warning)
    if result.new:
        warn("Approve them in the app, or with `morrow facts approve ID...` or `--all`.")
    if not opened and model is None:
        warn(
            "No model is set, so nothing was distilled, but the turns can be recalled. Name one with --model."
        )


@facts.command("import")
@click.argument("file")
@scope_options
@pass_scope
def import_facts(scope: Scope, file: str) -> None:
    """Add approved facts from JSON Lines with `id` and `text`."""
    result = scope.morrow.memory.import_file(
        file, workspace=scope.workspace, cause=CAUSE, progress=show_progress
    )
    say(f"{counted(result.added, 'fact')} added, {result.changed:,} changed, {result.unchanged:,} unchanged.")
    if result.erased:
        say(
            f"Left out, as erased before: {one_line(', '.join(result.erased), 200)}. `facts add` brings one back."
        )
    _mention_questions(scope)


@facts.command()
@scope_options
@pass_scope
def export(scope: Scope) -> None:
    """Print the approved facts as JSON Lines, for `import`."""
    for record in scope.morrow.memory.export(scope.workspace):
        say_json(record)


@facts.command()
@click.argument("question", required=False)
@click.option("--batch", "batch_file", metavar="FILE", help="Answer each `question` of a JSON Lines file.")
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="How many at most."
)
@json_option
@scope_options
@pass_scope
def recall(scope: Scope, question: str | None, batch_file: str | None, limit: int, as_json: bool) -> None:
    """Print the facts that answer QUESTION, best first, or nothing. `-` reads standard input."""
    if (question is None) == (batch_file is None):
        raise click.UsageError("Give either a QUESTION or --batch FILE.")
    if problem := scope.morrow.memory.fetch_readers():
        warn(problem)
    answer = partial(scope.morrow.memory.recall, workspace=scope.workspace, limit=limit)
    if question is None:
        for record in scan_records(str(batch_file)):
            if isinstance(asked := record.data.get("question"), str):
                say_json({"facts": [*map(asdict, answer(asked))]})
            else:
                say_json(
                    {
                        "facts": [],
                        "error": str(record.error(record.problem or "`question` must be a string.")),
                    }
                )
        return
    found = answer(read_text("-") if question == "-" else question)
    if as_json:
        return say_json({"facts": [*map(asdict, found)]})
    for fact in found:
        holds = fact.state == "approved" or (fact.state == "superseded" and not fact.earlier)
        notes = [fact.date, "earlier" * fact.earlier, "" if holds else fact.state]
        say(
            f"{fact.score:.2f}  {fact.id}  {one_line(fact.text)}{''.join(f'  [{note}]' for note in notes if note)}"
        )
    if not found:
        warn("Nothing that is stored answers that.")


@facts.command("list")
@click.option("--history", is_flag=True, help="Include superseded and declined facts.")
@json_option
@scope_options
@pass_scope
def list_facts(scope: Scope, history: bool, as_json: bool) -> None:
    """List facts: those that await approval, then the newest."""
    states = EVER_STATED if history else CURRENT
    found = scope.morrow.memory.facts(scope.workspace, states)
    if as_json:
        merged = scope.morrow.memory.paraphrases()
        return say_json([_json(fact) | {"wordings": merged.get(fact.number, [])} for fact in found])
    width = max((len(fact.id) for fact in found), default=0)
    for fact in found:
        say(f"{fact.id:{width}}  {fact.state:10}  {fact.date:10}  {one_line(fact.text, 200)}")
    if not found:
        warn('No facts yet. Try: morrow facts add "I live in Oslo"')


@facts.command()
@click.argument("fact_id", metavar="ID")
@scope_options
@pass_scope
def show(scope: Scope, fact_id: str) -> None:
    """Show a fact with its sources and history."""
    details = scope.morrow.memory.details(fact_id, scope.workspace)
    say(details.fact.text)
    for label, text in details.described():
        say(f"  {label}: {one_line(text)}")


@facts.command()
@click.argument("fact_ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Approve every proposed fact.")
@scope_options
@pass_scope
def approve(scope: Scope, fact_ids: tuple[str, ...], everything: bool) -> None:
    """Allow facts to be injected. A superseded one is brought back."""
    if everything == bool(fact_ids):
        raise click.UsageError("Give either IDs or --all.")
    wanted = [*fact_ids] or [fact.id for fact in scope.morrow.memory.facts(scope.workspace, ["proposed"])]
    approved = scope.morrow.memory.approve(wanted, workspace=scope.workspace, cause=CAUSE)
    say(f"Approved {counted(len(approved), 'fact')}.")
    _mention_questions(scope)


@facts.command()
@click.argument("fact_ids", metavar="ID...", nargs=-1, required=True)
@scope_options
@pass_scope
def decline(scope: Scope, fact_ids: tuple[str, ...]) -> None:
    """Turn proposed facts down, so that they are not proposed again. `approve` brings one back."""
    declined = scope.morrow.memory.decline(fact_ids, workspace=scope.workspace, cause=CAUSE)
    say(f"Declined {counted(len(declined), 'fact')}.")


@facts.command()
@click.argument("fact_id", metavar="ID")
@click.argument("text")
@click.option("--date", metavar="DATE", help="The day, month or year from which it holds.")
@scope_options
@pass_scope
def edit(scope: Scope, fact_id: str, text: str, date: str | None) -> None:
    """Reword a fact, or change its date."""
    scope.morrow.memory.edit(fact_id, text, date, workspace=scope.workspace, cause=CAUSE)
    say(f"Saved {fact_id}.")


@facts.command()
@click.argument("fact_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--yes", is_flag=True, help="Do not ask.")
@scope_options
@pass_scope
def erase(scope: Scope, fact_ids: tuple[str, ...], yes: bool) -> None:
    """Erase facts or source turns without trace."""
    texts = [scope.morrow.memory.details(fact_id, scope.workspace).fact.text for fact_id in fact_ids]
    for line in scope.morrow.fact_eraser.preview(fact_ids, workspace=scope.workspace):
        warn(line)
    if not yes:
        if not at_terminal():
            raise click.ClickException("Erasing cannot be undone, so it needs --yes.")
        click.confirm(f"Erase “{one_line('”, “'.join(texts), 300)}” for good?", abort=True, err=True)
    erased = scope.morrow.fact_eraser.erase(fact_ids, workspace=scope.workspace, cause=CAUSE)
    for line in (*erased.left, *erased.unwritten):
        warn(line)
    if not erased.scrubbed:
        raise click.ClickException(BLOCKED)
    say("Erased.")


@facts.command()
@click.option("--scribe", metavar="MODEL", help="Let a trained Scribe write it, from the same facts.")
@scope_options
@pass_scope
def notebook(scope: Scope, scribe: str | None) -> None:
    """Print the notebook: your own current facts, within notebook_budget characters."""
    if scribe:
        from morrow_tui.lab.notebook.scribes import rewritten_from_facts

        text = rewritten_from_facts(scope.morrow, scope.workspace, scribe, show_progress)
    else:
        text = scope.morrow.memory.notebook(scope.workspace)
    if text:
        say(text)
    else:
        warn("The notebook is empty. It fills from `morrow facts distil` and `morrow facts add`.")


def _ask(doubt: Doubt) -> None:
    say(doubt.question)
    for label, fact in (("Older", doubt.older), ("Newer" if doubt.older else "Fact", doubt.fact)):
        if fact:
            say(f"  {label}: {one_line(fact.text, 200)}")
    say(f"  morrow facts answer {doubt.id} {'|'.join(doubt.answers)}")


def _mention_questions(scope: Scope) -> None:
    if waiting := scope.morrow.memory.doubts(scope.workspace):
        warn(f"Morrow has {counted(len(waiting), 'question')} about your facts: `morrow facts questions`.")


def _json(fact: StoredFact) -> dict[str, object]:
    return {key: getattr(fact, key) for key in _LISTED}
