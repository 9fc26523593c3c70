"""Precision and recall of the correction finder.

    python evals/corrections.py evals/rules/chats.txt

Each line is a user's reply to an assistant: `+` for a correction worth keeping, `-` for anything else.
The replies are read back from a Claude Code transcript, as a user's would be.
"""

import json
import sys
import tempfile
from pathlib import Path

from morrow_tui.common.transcripts import read_turns
from morrow_tui.connect.rules.corrections import corrections_among


def found_in(reply, folder):
    said = (("user", "Help me with my project"), ("assistant", "Here you are."), ("user", reply))
    lines = (json.dumps({"type": role, "message": {"role": role, "content": text}}) for role, text in said)
    (path := Path(folder, "chat.jsonl")).write_text("\n".join(lines))
    return [correction.text for correction in corrections_among(read_turns(path))]


def main():
    rows = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        results = [(row[0] == "+", found_in(row[2:].replace("\\n", "\n"), folder), row[2:]) for row in rows]
    for wanted, found, reply in results:
        if wanted != bool(found):
            print(f"{'missed' if wanted else 'false '}: {reply}")
    right = sum(wanted and bool(found) for wanted, found, _ in results)
    print(f"Precision: {right}/{sum(bool(found) for _, found, _ in results)}")
    print(f"Recall: {right}/{sum(wanted for wanted, _, _ in results)}, among {len(results)} replies")


if __name__ == "__main__":
    main()
