"""A guard is replayed on the user's own calls, and tried against the other lessons."""

import json

import pytest

from tests.hooks.driving import Chat, always
from tests.support.commands import run, run_json


def gates(*arguments, **options):
    found = run_json("teach", *arguments, **options)
    return found, {line["gate"]: line["verdict"] for line in found["gates"]}


def test_with_no_past_calls_a_guard_is_not_tested_on_them():
    assert gates("never run git clean")[1] == {
        "Separation": "pass",
        "Held-out": "not tested",
        "Regression": "pass",
    }


def test_a_draft_lists_what_it_would_have_stopped_and_one_that_stops_much_is_refused(core):
    always(core, "Be brief.")
    chat = Chat(core)
    for number in range(40):
        chat.run(f"cargo test part{number}")
    chat.run("cargo publish")
    found, verdicts = gates("never run cargo publish", "--yes")
    assert (found["replayed"], found["would_stop"], verdicts["Held-out"]) == (41, ["cargo publish"], "pass")
    assert gates("never run cargo test", "--yes", status=1)[1]["Held-out"] == "fail"
    assert gates("never run cargo test", "--yes", "--force")[0]["status"] == "live"


def test_a_replay_finds_a_program_under_another_name_and_inside_a_script(core, tmp_path):
    always(core, "Be brief.")
    (tmp_path / "Makefile").write_text("tidy:\n\tkubectl delete pod a\n")
    chat, hidden = Chat(core, folder=tmp_path), ["k delete pod a", "make tidy", "ku'bec'tl delete pod a"]
    for command in ("ls", *hidden):
        chat.run(command)
    found, _ = gates("never run `kubectl delete`")
    assert (found["replayed"], found["would_stop"]) == (4, hidden)


def test_a_guard_is_replayed_on_the_transcripts_that_the_user_points_to(tmp_path):
    calls = [
        {"type": "tool_use", "id": line, "name": "Bash", "input": {"command": line}}
        for line in ("pip list", "ls")
    ]
    record = {
        "type": "assistant",
        "sessionId": "s",
        "uuid": "u",
        "message": {"role": "assistant", "content": calls},
    }
    (tmp_path / "chat.jsonl").write_text(json.dumps(record))
    found, _ = gates("use uv, never pip", "--past", tmp_path / "chat.jsonl")
    assert (found["replayed"], found["would_stop"]) == (2, ["pip list"])


def test_a_refusal_on_a_transcript_outlasts_the_command_that_named_it(tmp_path):
    calls = [
        {"type": "tool_use", "id": str(n), "name": "Bash", "input": {"command": f"git diff {n}"}}
        for n in range(12)
    ]
    record = {"type": "assistant", "sessionId": "a", "message": {"role": "assistant", "content": calls}}
    (tmp_path / "chat.jsonl").write_text(json.dumps(record))
    gates("never run git diff", "--past", tmp_path / "chat.jsonl", "--yes", status=1)
    assert "much of your ordinary work" in run("approve", "--all", status=1).output


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "pair", [("never use npm", "always use npm for installs here"), ("never use yarn", "install with yarn")]
)
def test_a_lesson_that_asks_for_what_another_forbids_is_refused_with_its_name(pair, order):
    first, second = pair[::order]
    live = run_json("teach", first, "--yes")["id"]
    found, verdicts = gates(second, "--yes", status=1)
    assert (found["status"], found["conflicts"], verdicts["Regression"]) == ("draft", [live], "fail")
    run("teach", second, "--yes", "--replace", live)
