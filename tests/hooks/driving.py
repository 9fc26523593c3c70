"""Playing an assistant: against a responder in this process, or against the real `morrow hook`."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.connect.hooks.launching import stop_warm_process
from morrow_tui.connect.hooks.responder import Responder
from tests.support.commands import MORROW

GREETING = "Good day, Captain Maple."
# What each host calls a prompt, a call that is about to run, the end of a reply, and its shell.
EVENTS = {
    "claude-code": ("UserPromptSubmit", "PreToolUse", "Stop", "Bash"),
    "codex": ("UserPromptSubmit", "PreToolUse", "Stop", "Bash"),
    "gemini": ("BeforeAgent", "BeforeTool", "AfterAgent", "run_shell_command"),
    "copilot": ("userPromptTransformed", "preToolUse", "agentStop", "bash"),
    "cursor": ("beforeSubmitPrompt", "preToolUse", "stop", "Shell"),
}


class Answer(dict):
    """A hook's output."""

    @property
    def context(self):
        specific = self.get("hookSpecificOutput", {})
        keys = ("additionalContext", "additional_context", "modifiedTransformedPrompt")
        return next(filter(None, (part.get(key) for part in (specific, self) for key in keys)), "")

    @property
    def decision(self):
        parts, keys = (
            (self.get("hookSpecificOutput", {}), self),
            ("permissionDecision", "permission", "decision"),
        )
        return next(filter(None, (part.get(key) for part in parts for key in keys)), None)

    @property
    def reason(self):
        parts = (self.get("hookSpecificOutput", {}), self)
        keys = ("permissionDecisionReason", "reason", "agent_message", "followup_message")
        return next(filter(None, (part.get(key) for part in parts for key in keys)), "")

    @property
    def message(self):
        return self.get("systemMessage", "")


class Chat:
    """One conversation."""

    def __init__(self, core, host="claude-code", session="first", folder="/somewhere", workspace=""):
        self.responder, self.host = Responder(core), HOSTS[host]
        self.header = os.fsencode(f"{host}\0/\0{workspace}\0")
        self.fields = {"session_id": session, "cwd": str(folder)}

    def raw(self, payload):
        printed = []
        self.responder.respond(self.header + payload, printed.append)
        [line] = printed
        return Answer(json.loads(line))

    def send(self, event, **fields):
        return self.raw(json.dumps(self.fields | {"hook_event_name": event} | fields).encode())

    def say(self, prompt, **fields):
        return self.send(EVENTS[self.host.name][0], prompt=prompt, **fields)

    def use(self, tool, **arguments):
        return self.send(EVENTS[self.host.name][1], tool_name=tool, tool_input=arguments)

    def run(self, command):
        return self.use(EVENTS[self.host.name][3], command=command)

    def finish(self, reply, **fields):
        key = "prompt_response" if self.host.name == "gemini" else "last_assistant_message"
        return self.send(EVENTS[self.host.name][2], **{key: reply}, **fields)


def always(core, rule, workspace=""):
    """Teach an always-on lesson, which needs no encoder. Returns its id."""
    draft = core.drafts.create_draft(rule, origin="teach", workspace=workspace, always=True, written=True)
    core.approver.approve([draft.id], cause="test")
    return draft.id


class HookProcess:
    def __init__(self, sockets):
        self.sockets = sockets

    def __call__(self, host, event, *arguments, **options):
        done = self.run("hook", host, *arguments, stdin=json.dumps(event).encode(), **options)
        assert (done.returncode, done.stderr) == (0, b"")
        return Answer(json.loads(done.stdout))

    def run(self, *arguments, stdin=b"", **options):
        command = [*MORROW, *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, timeout=60, **options)

    def warm_processes(self):
        return [int(path.read_text()) for path in self.sockets.rglob("*.pid")]


@contextmanager
def hook_process(sockets=None):
    """Calls the hook with a socket folder of its own. Warm processes exit when that folder goes."""
    with (
        tempfile.TemporaryDirectory(dir=sockets) as folder,
        mock.patch.dict(os.environ, XDG_RUNTIME_DIR=folder),
    ):
        try:
            yield HookProcess(Path(folder))
        finally:
            stop_warm_process()
