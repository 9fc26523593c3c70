"""How many real calls are held or stopped after a project's rule files are imported.

    python -m evals.benchmarks.rulefiles.holds PROJECT CONVERSATIONS [--writer MODEL]

PROJECT is a folder with rule files, and CONVERSATIONS is what `morrow guards replay` reads. The lessons go into a
scratch store. The conversations are played twice: in the project, where Claude Code has loaded its CLAUDE.md, and
in an empty folder, as for a host that has loaded nothing. The exit status is 1 if the writer left any passage.
"""

import argparse
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from morrow_tui.common.text import one_line
from morrow_tui.lab.replay import playing
from morrow_tui.lab.replay.recordings import read_recordings
from morrow_tui.lab.replay.scoring import ReplayScore
from morrow_tui.morrow import Morrow


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("project", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--writer", default="bank")
    arguments = parser.parse_args()
    with closing(Morrow()) as own, playing.scratch_store(own, empty=True) as morrow:
        files = morrow.rule_files
        survey = files.survey([arguments.project])
        if problems := files.write(survey, writer=arguments.writer):
            return "\n".join(problems)
        changes = files.changes(survey)
        done = files.approve(changes, cause="benchmark")
        print(f"{len(survey.rows)} passages. {done.summary} With guards: {sum(c.stops for c in changes)}.")
        morrow.approver.finish_heads()
        for name, folder in (("loaded", arguments.project), ("not loaded", "")):
            score = ReplayScore()
            for number, recording in enumerate(read_recordings(arguments.conversations)):
                responses = playing.play(
                    morrow, replace(recording, folder=folder), f"{name} {number}", arguments.project
                )
                score.add(recording.name, responses, morrow.snapshot().entries)
            for refusal in score.refusals if folder else ():
                print(
                    f"  {'held' if refusal.held else 'stopped'} {one_line(refusal.subject, 70)} {refusal.lessons}"
                )
            held, sent = (
                sum(refusal.held for refusal in score.refusals),
                score.figures()["characters_per_turn"],
            )
            stopped = len(score.refusals) - held
            print(
                f"{name}: of {score.calls} calls {held} held, {stopped} stopped; {sent:.0f} characters a turn"
            )
    return 0


if __name__ == "__main__":
    sys.exit(main())
