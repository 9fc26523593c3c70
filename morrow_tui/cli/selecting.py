"""`morrow select`."""

import click

from morrow_tui.cli.shared import Scope, json_option, pass_scope, say, say_json, scope_options, warn
from morrow_tui.common.files import read_text
from morrow_tui.common.settings import PROFILES, Connection, Profile
from morrow_tui.common.text import counted
from morrow_tui.conversation.briefing import REASONS, briefing_json


@click.command()
@click.argument("prompt", required=False)
@click.option(
    "--batch", "batch_file", metavar="FILE", help="Score each line of a JSON Lines file. Logs nothing."
)
@click.option(
    "--profile",
    type=click.Choice(PROFILES),
    default="precise",
    show_default=True,
    help="How readily a rule is sent.",
)
@json_option
@scope_options
@pass_scope
def select(scope: Scope, prompt: str | None, batch_file: str | None, profile: Profile, as_json: bool) -> None:
    """Print the rules that PROMPT would get. `-` reads it from standard input."""
    if (prompt is None) == (batch_file is None):
        raise click.UsageError("Give either a PROMPT or --batch FILE.")
    scope.morrow.approver.finish_few_heads(scope.workspace)
    if batch_file is not None:
        for result in scope.morrow.briefer.select_batch(batch_file, profile, scope.workspace):
            say_json(result)
        return
    text = read_text("-", lenient=True) if prompt == "-" else prompt
    briefing = scope.morrow.briefer.brief(
        text, Connection(profile), source="select", workspace=scope.workspace, preview=True
    )
    if as_json:
        say_json(briefing_json(briefing))
        return
    selection, injection = briefing.selection, briefing.injection
    for warning in selection.warnings:
        warn(warning)
    for lesson_id in briefing.selected:
        why_not = f"  (not sent: {REASONS['no room']})" if lesson_id in injection.left_out else ""
        warn(f"{selection.scores.get(lesson_id, 0):.2f}  {lesson_id}{why_not}")
    if profile == "complete" and (rest := len(selection.live) - len(briefing.selected)):
        warn(
            f"Not sent: {counted(rest, 'other rule')}, for which the budget has no room until a prompt selects them."
        )
    if injection.text:
        say(injection.text)
    else:
        warn("No lesson applies.")
