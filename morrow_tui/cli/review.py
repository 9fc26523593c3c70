"""`morrow review`: the same guards, in Git and in CI."""

import os
from dataclasses import asdict
from pathlib import Path

import click

from morrow_tui.cli.shared import Scope, json_option, pass_scope, say, say_json, scope_options, warn
from morrow_tui.common.files import read_text
from morrow_tui.common.text import counted, one_line, rule_name


@click.command()
@click.argument("commits", metavar="[RANGE]", default="")
@click.option(
    "--lessons",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Use this team file or pack, and no store.",
)
@click.option(
    "--message",
    metavar="FILE",
    default="",
    help="The message of the commit to come, as Git hands it to a hook.",
)
@json_option
@scope_options
@pass_scope
def review(scope: Scope, commits: str, lessons: Path | None, message: str, as_json: bool) -> None:
    """Judge what is staged, or a RANGE of commits such as main..HEAD, by the guards. Exits 1 on a breach."""
    said = read_text(message).partition("------------------------ >8")[0] if message else ""
    found = scope.morrow.review_changes(
        os.getcwd(),
        commits,
        workspace=scope.workspace if scope.named or scope.global_only else os.getcwd(),
        lessons_file=lessons,
        message="\n".join(line for line in said.splitlines() if not line.startswith("#")),
    )
    breaches = [remark for remark in found.remarks if remark.is_breach]
    if as_json:
        keys = ("lesson", "rule", "file", "line", "commit", "text")
        lists = {"breaches": breaches, "doubts": [remark for remark in found.remarks if not remark.is_breach]}
        say_json(
            {
                name: [{key: asdict(r)[key] for key in keys} for r in remarks]
                for name, remarks in lists.items()
            }
            | {
                "files": found.files,
                "commits": found.commits,
                "unjudged": found.unjudged,
                "faults": found.faults,
            }
        )
    else:
        for remark in found.remarks:
            place = (
                " ".join(filter(None, (remark.commit, remark.file and f"{remark.file}:{remark.line}")))
                or "change"
            )
            verdict = "breaks" if remark.is_breach else "may break"
            say(f"{one_line(place)}: {verdict} {rule_name(remark.rule, 100)} {one_line(remark.text, 200)}")
        for fault in found.faults:
            warn(fault)
        unjudged = f" {counted(len(found.unjudged), 'lesson')} can only be judged in a conversation." * bool(
            found.unjudged
        )
        warn(
            f"{counted(len(breaches), 'breach', 'breaches')} in {counted(found.files, 'changed file')}.{unjudged}"
        )
    if breaches or found.faults:
        raise SystemExit(1)
