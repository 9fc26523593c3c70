"""Precision and recall of the correction finder.

    python -m evals.benchmarks.rulefiles.corrections evals/fixtures/rules/unseen-chats.txt
    python -m evals.benchmarks.rulefiles.corrections evals/fixtures/lessons/prompts.jsonl

In a .txt file each line is a reply to an assistant: `+` for a correction worth keeping, `-` for anything else.
A .jsonl file holds ordinary `prompt`s, so whatever is found there is a false alarm.
The replies are read back from a Claude Code transcript, as a user's would be. With --widely after the file,
it counts what would be offered to a large writer.
"""

import json
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from morrow_tui.common.files import read_records
from morrow_tui.common.settings import Settings
from morrow_tui.morrow import Morrow


def read_replies(path):
    if path.suffix == ".jsonl":
        return [(False, record.data["prompt"]) for record in read_records(path)]
    rows = path.read_text(encoding="utf-8").splitlines()
    return [(row[0] == "+", row[2:].replace("\\n", "\n")) for row in rows]


def flagged(replies, widely=False):
    """The positions of those in which a correction is found. Each is said in a workspace named after its own."""
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "chats.jsonl")).open("w") as file:
            for at, reply in enumerate(replies):
                for role, text in (("assistant", "Here you are."), ("user", reply)):
                    message = {"role": role, "content": text}
                    print(
                        json.dumps({"type": role, "sessionId": str(at), "cwd": str(at), "message": message}),
                        file=file,
                    )
        with closing(Morrow(Path(folder, "lessons.db"), settings=Settings())) as morrow:
            found = morrow.past_chats.find([path], widely=widely)
    return {int(correction.workspace) for correction in found}


def main():
    labelled = read_replies(Path(sys.argv[1]))
    found = flagged([reply for _, reply in labelled], "--widely" in sys.argv)
    wanted = {at for at, (is_correction, _) in enumerate(labelled) if is_correction}
    for at in sorted(found ^ wanted):
        print(f"{'missed' if at in wanted else 'false '}: {labelled[at][1][:100]!r}")
    print(f"False alarms: {len(found - wanted)}/{len(labelled) - len(wanted)}")
    if wanted:
        print(f"Precision: {len(found & wanted)}/{len(found)}\nRecall: {len(found & wanted)}/{len(wanted)}")


if __name__ == "__main__":
    main()
