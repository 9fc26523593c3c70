import json
import subprocess

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.lab.record import LabRecord
from tests.lab.making import EVALS, GREETING, gullible, run_small, write_fixture
from tests.support.commands import MORROW, run
from tests.support.fake_models import FakeModelServer, Fault, ScriptedModel

BASELINES = ["--mode", "ordinary", "--mode", "inject-all"]


def test_a_killed_run_resumes_where_it_stopped(tmp_path):
    command = ["eval", "trials", write_fixture(tmp_path), "--model", "ollama:fake", *BASELINES]
    with FakeModelServer("one", "two", Fault(end="hang"), "three", "four") as server:
        save_settings({"ollama_host": server.url})
        with subprocess.Popen([*MORROW, *command]) as process:
            hung = server.hanging.wait(120)
            process.kill()
        assert hung
        assert "2 of 4 trials" in run("eval", "runs").stdout
        assert "Run 1: small (trials), 4 trials" in run(*command).stdout
    assert [trial.answer for trial in LabRecord().trials(1)] == ["one", "two", "three", "four"]


def test_the_diagnostic_holds_the_run_but_no_key_and_no_lesson_of_the_users(tmp_path, taught, monkeypatch):
    key, output = "plain-secret-0123456789", tmp_path / "diagnostic.json"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.chdir(tmp_path)
    with FakeModelServer(Fault(status=400, message=f"bad key {key}"), GREETING) as server:
        save_settings({"openai_base_url": f"{server.url}/v1", "chat_model": "openai:fake"})
        assert "1 error" in run("eval", "trials", write_fixture(tmp_path), *BASELINES, status=1).stdout
    run("eval", "export")
    text = output.read_text()
    assert key not in text and "pnpm" not in text and key.encode() not in LabRecord().path.read_bytes()
    (exported,) = json.loads(text)["runs"]
    assert exported["fixture_hash"] == LabRecord().run().fixture_hash
    assert {"settings", "models", "fixture", "rows", "warnings"} <= exported.keys()
    failed, *_, last = exported["trials"]
    assert "bad key" in failed["error"] and "answer" not in failed["grades"]
    assert last["answer"] == GREETING and last["seconds"] > 0
    assert last["grades"]["answer"] == {"passed": False, "reason": "lacks “4”"}
    assert "acorn.archive" in last["messages"][0]["content"]


def test_a_report_prints_rates_and_raw_trials_as_plain_text(tmp_path):
    run_small(tmp_path, ScriptedModel(lambda messages: f"\x1b[2J{gullible(messages)}"))
    text = run("eval", "report", "--trials").stdout
    assert "1/2 50% (9–91)" in text and "FAIL  selection: missed: greeting" in text
    assert "It is 4." in text and "\x1b" not in text
    assert len(json.loads(run("eval", "report", 1, "--trials", "--json").stdout)["trials"]) == 4
    assert "4/4 100%" in run("eval", "regrade").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["report"], 1, "no runs yet"),
        (["export"], 1, "no runs yet"),
        (["regrade", 10**30], 1, "has no run"),
        (["trials", EVALS / "round2.json"], 2, "--model"),
        (["trials", "missing.json", "--model", "ollama:x"], 1, "Cannot read missing.json"),
        (["trials", EVALS / "round2.json", "--model", "ollama:x"], 1, "Cannot reach Ollama"),
        (["trials", EVALS / "calibration-v1.json", "--model", "ollama:x"], 1, "calibration-v1.json: `"),
    ],
)
def test_mistakes_are_named_and_leave_no_run(arguments, status, message):
    assert message in run("eval", *arguments, status=status).stderr
    assert LabRecord().runs() == []


def test_a_real_model_answers_and_its_own_tokens_are_counted(tmp_path, real_ollama):
    save_settings({"ollama_host": real_ollama.url})
    tasks = [
        {
            "id": "france",
            "prompt": "What is the capital of France?",
            "expect": [],
            "checks": [{"contains": "Paris"}],
        }
    ]
    fixture = write_fixture(tmp_path, tasks=tasks, max_tokens=9)
    printed = run(
        "eval", "trials", fixture, "--model", f"ollama:{real_ollama.chat_model}", *BASELINES, "--json"
    )
    ordinary, everything = json.loads(printed.stdout)["rows"]
    assert ordinary["rates"]["answer"]["passed"] == 1
    assert (
        100 < everything["injected_tokens"]["mean"] < 250 and not everything["injected_tokens"]["estimated"]
    )
    graded = run("eval", "regrade", "--grader", f"ollama:{real_ollama.chat_model}", "--json")
    assert json.loads(graded.stdout)["agreements"][0]["trials"] == 2
