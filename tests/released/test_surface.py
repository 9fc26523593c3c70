"""A program written against a release keeps working. Never edit the pinned lists."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.hooks.driving import hook_process
from tests.released.surface import HOSTS, MORROW, surface
from tests.support.commands import run

PINNED = {
    line for path in Path(__file__).parent.glob("surface-*.txt") for line in path.read_text().splitlines()
}
ENTRIES = dict(line.split(" ", 2)[1:] for line in PINNED if line.startswith("entry "))


def test_every_released_name_flag_key_and_header_is_still_offered(tmp_path):
    promised = {line for line in PINNED if not line.startswith("entry ")}
    assert promised and sorted(promised - surface(tmp_path)) == []


@pytest.fixture
def connected_by_the_release():
    def write(host):
        text = ENTRIES[HOSTS[host]]
        for name in ("MORROW_HOME", "MORROW_CACHE"):
            text = text.replace(f"${name}", os.environ[name])
        path = Path.home() / HOSTS[host]
        path.parent.mkdir()
        path.write_text(text.replace("$MORROW", shlex.join(MORROW)))
        return path

    return write


def test_the_entries_that_a_release_wrote_still_bring_rules(taught, connected_by_the_release, tmp_path):
    with hook_process():
        for host in HOSTS:
            for event, [group] in json.loads(connected_by_the_release(host).read_text())["hooks"].items():
                payload = {"hook_event_name": event, "session_id": event, "cwd": str(tmp_path)}
                payload |= {"prompt": "Greet me", "tool_name": "Bash", "tool_input": {"command": "ls"}}
                command = group["hooks"][0]["command"]
                done = subprocess.run(
                    command, shell=True, input=json.dumps(payload), capture_output=True, text=True
                )
                assert (done.returncode, done.stderr) == (0, "")
                answer = json.loads(done.stdout)
                if event in ("UserPromptSubmit", "BeforeAgent"):
                    assert "Captain Maple" in answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("host", HOSTS)
def test_connect_and_disconnect_know_those_entries_for_their_own(connected_by_the_release, host):
    path = connected_by_the_release(host)
    released = path.read_text()
    run("connect", host, "--yes")
    assert {len(groups) for groups in json.loads(path.read_text())["hooks"].values()} == {1}
    path.write_text(released)
    run("disconnect", host, "--yes")
    assert json.loads(path.read_text()) == {}
