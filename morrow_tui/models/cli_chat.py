"""A chat model reached through an assistant's command line, on the account that the user already has."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from morrow_tui.common.errors import ModelError
from morrow_tui.common.settings import Settings
from morrow_tui.common.text import storable
from morrow_tui.models.assistants import Assistant, Output
from morrow_tui.models.chat import Message, Reply, Schema, with_schema
from morrow_tui.models.endpoints import quoted
from morrow_tui.models.streaming import Emit, run_call

MAX_LINE_BYTES = 4 * 2**20


class CommandLineChat:
    hosted = True

    def __init__(self, assistant: Assistant, settings: Settings) -> None:
        self.name = f"cli:{assistant.program}"
        self._assistant = assistant
        self._settings = settings

    def identity(self) -> str:
        return self.name

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        cancel: threading.Event | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """These programs take no length, temperature or seed, so those are ignored."""
        program = self._assistant.program
        path = shutil.which(program)
        if path is None:
            raise ModelError(f"`{program}` is not on PATH. Install it, or choose another model.")
        try:
            with tempfile.TemporaryDirectory(prefix="morrow-", ignore_cleanup_errors=True) as scratch:
                text, last = run_call(
                    lambda emit: self._run(os.path.abspath(path), Path(scratch), messages, schema, emit),
                    name=self.name,
                    timeout=self._settings.model_timeout * self._assistant.patience,
                    cancel=cancel,
                    on_text=on_text,
                )
        except OSError as error:
            raise ModelError(f"Cannot run {path}: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ModelError(f"Morrow cannot read what `{program}` printed. Update both.") from None
        answer = storable(last.answer or text).strip()
        if not answer:
            raise ModelError(f"`{program}` gave no answer. Run it once by hand to see that it is signed in.")
        if last.answer is None and self._assistant.marks_the_end:
            raise ModelError(f"{self.name} stopped in the middle of its answer. Try again.")
        if on_text and not text:
            on_text(answer)
        return Reply(answer, last.cut_off, *last.tokens)

    async def _run(
        self, path: str, scratch: Path, messages: Sequence[Message], schema: Schema | None, emit: Emit
    ) -> Output:
        folder, files = scratch / "empty", scratch / "files"
        folder.mkdir()
        files.mkdir()
        invocation = self._assistant.prepare(path, files, schema)
        prompt = _as_one_prompt(messages if invocation.holds_to_schema else with_schema(messages, schema))
        # Files in place of pipes: neither can fill up and block the program.
        with tempfile.TemporaryFile(dir=scratch) as given, tempfile.TemporaryFile(dir=scratch) as complaints:
            given.write(storable(prompt).encode())
            given.seek(0)
            process = await asyncio.create_subprocess_exec(
                path,
                *invocation.arguments,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=complaints,
                cwd=folder,
                env=os.environ | invocation.environment | {"MORROW_DISABLE": "1", "PWD": str(folder)},
                start_new_session=True,
                limit=MAX_LINE_BYTES,
            )
            try:
                last, printed = await self._read(process, emit)
                await process.wait()
            finally:
                await _end(process)
            if last.error or process.returncode:
                complaints.seek(max(0, complaints.seek(0, os.SEEK_END) - 2**16))
                said = complaints.read().decode(errors="replace").strip() or printed
                reason = last.error or _telling_line(said) or f"exit status {process.returncode}"
                raise ModelError(f"`{self._assistant.program}` failed: {quoted(reason, self._settings)}.")
        return last

    async def _read(self, process: asyncio.subprocess.Process, emit: Emit) -> tuple[Output, str]:
        """The last verdict that the program printed, and its last line."""
        assert process.stdout is not None
        last, line = Output(), ""
        async for raw in process.stdout:
            line = raw.decode(errors="replace")
            output = self._assistant.read(line)
            if output.text or output.working:
                emit(output.text)
            if output.error or output.answer is not None:
                last = output
            elif output.tokens:
                last = replace(last, tokens=output.tokens)
        return last, line


def _as_one_prompt(messages: Sequence[Message]) -> str:
    """Labelled turns. The labels also keep a text that starts with `/` or `!` from being run as a command."""
    labels = {"system": "Instructions", "user": "User", "assistant": "Assistant"}
    return "\n\n".join(f"{labels.get(turn['role'], 'User')}:\n{turn['content']}" for turn in messages) + "\n"


def _telling_line(said: str) -> str:
    lines = said.splitlines() or [""]
    return next((line for line in reversed(lines) if "error" in line.lower()), lines[-1])


async def _end(process: asyncio.subprocess.Process) -> None:
    """End the program with its children: these commands are often thin launchers."""
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        elif process.returncode is None:
            subprocess.run(
                ["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False
            )
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), 2)
