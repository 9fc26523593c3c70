"""A program that follows a released manual keeps working, and so do the entries that a release wrote."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from string import Template

import pytest

import morrow_tui
from morrow_tui.assistants.hosts import HOSTS
from tests.hooks.driving import EVENTS, Answer, hook_process
from tests.projects.machines import repository
from tests.released.surface import MORROW, surface
from tests.support.commands import run

HERE = Path(__file__).parent
ENTRIES = [json.loads(line) for line in (HERE / "entries.jsonl").read_text().splitlines()]
MANUALS = """
teach "use pnpm, not npm" --yes --here
move use-pnpm-not
teach "give recipes in grams" --yes --workspace home
select "A recipe for dal" --workspace home --json
teach "commit subjects are imperative" --command "git commit"
teach "every migration needs a rollback step" --glob "migrations/"
approve --all
teach "my son is allergic to peanuts" --yes
topics son-allergic-peanuts --widen
feedback son-allergic-peanuts "And for dessert?" --fire --after "Plan a party"
guards try "cd api && sudo python3 -m pip install httpx"
guards feedback use-pnpm-not "npm view zod" --let-through
guards add use-pnpm-not text "npx " --in "*.md" --effect ask
guards offer --yes
export lessons.json
export rules.md
--workspace . import lessons.json
rules import rules.md --preview
rules import --yes --move --force
rules restore --yes
rules block
rules block --remove
team share
team accept
team stop
copy --for claude-project
copy "plan my week's meals"
--db ci.db import lessons.json
config connections.codex.profile precise
config connections.codex.budget 6000
backup copy.db
restore copy.db --yes
erase son-allergic-peanuts --yes
"""


def test_every_documented_name_flag_key_and_header_is_still_offered(tmp_path):
    promised = {*(HERE / "documented.txt").read_text().splitlines()}
    assert promised and sorted(promised - surface(tmp_path)) == []


def test_the_commands_that_the_manuals_show_still_succeed(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "shop"))
    Path("CLAUDE.md").write_text("- Never use `git add .`\n")
    for line in MANUALS.strip().splitlines():
        run(*shlex.split(line))
    Path("baseline.json").write_text(run("check", "--json").stdout)
    run("check", "--baseline", "baseline.json")


@pytest.fixture(params=ENTRIES, ids=lambda entry: f"{entry['host']}-{entry['format']}")
def connected(request, monkeypatch):
    """A host whose settings a release has written, before this install took its place."""
    for variable in ("GEMINI_CLI_HOME", "COPILOT_HOME", "COPILOT_PROJECT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    places = {"MORROW": shlex.join(MORROW), "PYTHON": sys.executable, "PACKAGE": morrow_tui.__path__[0]}
    places |= {name: os.environ[name] for name in ("MORROW_HOME", "MORROW_CACHE")}
    host = HOSTS[request.param["host"]]
    host.settings_path().parent.mkdir(parents=True)
    host.settings_path().write_text(Template(json.dumps(request.param["settings"])).safe_substitute(places))
    return host


def test_a_releases_entries_are_served_block_nothing_and_ask_to_be_renewed(connected, tmp_path):
    run("teach", "never run rm -rf", "--yes")
    prompt, before_call, _, shell = EVENTS[connected.name]

    def answer(event, group, command):
        entry = group.get("hooks", [group])[0]
        given = {"hook_event_name": event, "session_id": "one", "cwd": str(tmp_path), "prompt": "Hello"}
        given |= {"tool_name": shell, "tool_input": {"command": command}}
        script = entry.get("command") or entry["bash"]
        done = subprocess.run(script, shell=True, input=json.dumps(given), capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return Answer(json.loads(done.stdout))

    entries = json.loads(connected.settings_path().read_text())["hooks"]
    with hook_process():
        answers = {event: answer(event, group, "ls") for event, [group] in entries.items()}
        assert not any(each.decision for each in answers.values()) and "rm -rf" in str(answers)
        assert f"morrow connect {connected.name}" in str(answers[prompt])
        for group in entries.get(before_call, ()):
            assert answer(before_call, group, "rm -rf a").decision == "deny"


def test_connect_and_disconnect_know_those_entries_for_their_own(connected):
    path = connected.settings_path()
    released = path.read_text()
    run("connect", connected.name, "--yes")
    assert {len(groups) for groups in json.loads(path.read_text())["hooks"].values()} == {1}
    assert "connected already" in run("connect", connected.name, "--yes").output
    path.write_text(released)
    run("disconnect", connected.name, "--yes")
    assert json.loads(path.read_text()).keys() <= {"version"}
