"""`morrow select`."""

import click

from morrow_tui.cli.shared import Scope, json_option, pass_scope, say, say_json, scope_options, warn
from morrow_tui.common.files import read_text
from morrow_tui.common.settings import PROFILES, Profile
from morrow_tui.select.injection import compose
from morrow_tui.service.prompts import batch, selector


@click.command()
@click.argument("prompt", required=False)
@click.option(
    "--batch", "batch_file", metavar="FILE", help="Score each line of a JSON Lines file. Logs nothing."
)
@click.option("--profile", type=click.Choice(PROFILES), default="precise", show_default=True)
@json_option
@scope_options
@pass_scope
def select(scope: Scope, prompt: str | None, batch_file: str | None, profile: Profile, as_json: bool) -> None:
    """Print the rules that PROMPT would get. `-` reads it from standard input."""
    if batch_file is not None and prompt is None:
        for result in batch.select_batch(scope.runtime, batch_file, profile, scope.workspace):
            say_json(result)
        return
    if prompt is None or batch_file is not None:
        raise click.UsageError("Give either a PROMPT or --batch FILE.")
    text = read_text("-", lenient=True) if prompt == "-" else prompt
    selection = selector.select(
        scope.runtime, text, profile=profile, workspace=scope.workspace, source="select"
    )
    injection = compose(selection.rules)
    if as_json:
        say_json(batch.selection_json(selection) | {"text": injection.text, "left_out": injection.left_out})
        return
    for warning in selection.warnings:
        warn(warning)
    for lesson_id in selection.selected:
        warn(f"{selection.scores[lesson_id]:.2f}  {lesson_id}")
    if injection.text:
        say(injection.text)
    else:
        warn("No lesson applies.")
