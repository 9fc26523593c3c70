"""Playing a case's lines through the hook, in a real repository. No command of a case is run."""

import json
import re
import subprocess
from itertools import count

from morrow_tui.domain import Lesson
from tests.hooks.driving import EVENTS, Chat

_numbers = count()


def git(folder, *arguments):
    own = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.run(
        ["git", *own, *arguments], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


class Player:
    def __init__(self, core, folder, host="claude-code"):
        self.core, self.folder, self.host = core, folder, host
        if not folder.exists():
            folder.mkdir()
            git(folder, "init", "-qb", "main")
        self.restart()

    def restart(self):
        self.chat = Chat(self.core, self.host, f"session-{next(_numbers)}", self.folder)

    def teach(self, correction):
        """With no model. Returns the lesson's id."""
        drafts = self.core.teacher.teach(correction, origin="test", workspace=str(self.folder))
        [outcome] = self.core.teacher.approve([draft.id for draft in drafts], cause="test")
        assert outcome.passed, outcome.report.reasons
        return outcome.id

    def guard(self, *guards, rule="Mind the rule."):
        lesson = Lesson(f"lesson-{next(_numbers)}", rule, rule, guards=guards)
        result = self.core.packs.import_lessons([lesson], workspace=str(self.folder), cause="test")
        assert not result.refused, result.refused[0].report.reasons
        return lesson.id

    def write(self, path, text=""):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def verdict(self, *lines):
        """What the hook makes of the last line, in a new conversation: deny, ask, block or None."""
        self.restart()
        self.chat.say("Carry on.")
        return self.play(*lines).decision

    def play(self, *lines):
        """The answer to the last line. The calls before it are carried to their end."""
        for line in lines[:-1]:
            self._play(line, ends=True)
        return self._play(lines[-1], ends=False)

    def _play(self, line, *, ends):
        word, _, rest = line.partition(" ")
        if word in ("user:", "reply:"):
            return self.chat.say(rest) if word == "user:" else self.chat.finish(rest)
        if word == "file":
            return self.write(*rest.split(": ", 1))
        if word == "git!":
            return git(self.folder, *rest.split())
        call = self._call(rest if word == "failed" else line) | {"tool_use_id": str(next(_numbers))}
        answer = self.chat.send(EVENTS[self.host][1], **call)
        if ends and answer.decision != "deny":
            self.chat.send("PostToolUseFailure" if word == "failed" else "PostToolUse", **call)
        return answer

    def _call(self, line):
        if line.startswith("$ "):
            return {"tool_name": EVENTS[self.host][3], "tool_input": {"command": line[2:]}}
        act, name, text = re.fullmatch(r"(\w+) (\S+?)(?:: (.*))?", line, re.DOTALL).groups("")
        if act == "tool":
            return {"tool_name": name, "tool_input": json.loads(text.replace("ROOT", str(self.folder)))}
        tool, given = {
            "edit": ("Edit", {"old_string": "", "new_string": text}),
            "remove": ("Edit", {"old_string": text, "new_string": ""}),
            "create": ("Write", {"content": text}),
            "read": ("Read", {}),
        }[act]
        return {"tool_name": tool, "tool_input": {"file_path": str(self.folder / name), **given}}
