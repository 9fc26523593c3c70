"""`morrow guards replay`."""

from dataclasses import asdict
from pathlib import Path

import click

from morrow_tui.cli.shared import (
    Scope,
    json_option,
    pass_scope,
    say,
    say_json,
    scope_options,
    show_progress,
    warn,
)
from morrow_tui.common.text import counted, one_line

_NAMES = {
    "rules_in_time": "Rules in time",
    "banned_calls_stopped": "Banned calls stopped",
    "wrongly_stopped": "Wrongly stopped",
}


@click.command()
@click.argument("paths", metavar="TRANSCRIPT...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--pack", "pack_files", multiple=True, metavar="FILE", help="Use this pack, and not your lessons."
)
@click.option(
    "--corrections", default="", metavar="FILE", help="Teach these with no model, and leave your lessons out."
)
@json_option
@scope_options
@pass_scope
def replay(
    scope: Scope, paths: tuple[Path, ...], pack_files: tuple[str, ...], corrections: str, as_json: bool
) -> None:
    """Show what the lessons would have held and stopped in past conversations.

    Give Claude Code or Codex transcripts, folders of them, or labelled conversations (see docs/guards.md).
    They go through the hook, on a copy of your store. No call is run, and nothing is kept.
    """
    from morrow_tui.lab.replay import playing, recordings
    from morrow_tui.lab.replay.scoring import ReplayScore

    played = [recording for path in paths for recording in recordings.read_recordings(path)]
    score = ReplayScore()
    with playing.scratch_store(scope.morrow, empty=bool(pack_files or corrections)) as morrow:
        taught = playing.fill(morrow, pack_files, corrections, show_progress)
        entries = morrow.snapshot().entries
        lessons = {key: entry for key, entry in entries.items() if key not in taught.values()}
        lessons |= {key: entries[lesson_id] for key, lesson_id in taught.items() if lesson_id in entries}
        for number, recording in enumerate(played):
            show_progress("Replaying", number, len(played))
            workspace = scope.workspace if scope.named else ""
            score.add(recording.name, playing.play(morrow, recording, str(number), workspace), lessons)
    figures = score.figures()
    if missing := sorted({*score.in_time, *score.stopped} - set(lessons)):
        warn(f"The labels name rules that are no live lesson: {one_line(', '.join(missing), 200)}.")
    if as_json:
        totals = {
            key: getattr(score, key) for key in ("conversations", "turns", "calls", "in_time", "stopped")
        }
        say_json(figures | totals | {"refusals": [*map(asdict, score.refusals)]})
        return
    labelled = figures["wrongly_stopped"] is not None
    for refusal in score.refusals:
        if not refusal.labelled:
            what = "held" if refusal.held else "stopped"
            say(f"{what:8}{one_line(refusal.subject, 80)}  [{', '.join(refusal.lessons[:3])}]")
    held = sum(refusal.held for refusal in score.refusals)
    say(
        f"{counted(score.conversations, 'conversation')}, {counted(score.turns, 'turn')},"
        f" {counted(score.calls, 'call')}: {held} held, {len(score.refusals) - held} stopped."
    )
    for key, name in _NAMES.items() if labelled else ():
        say(f"{name}: {'none labelled' if figures[key] is None else format(figures[key], '.3f')}")
    say(f"Characters sent for each turn: {figures['characters_per_turn']:.0f}")
