import json
import subprocess
from dataclasses import replace

import pytest

from morrow_tui import Morrow, MorrowError
from morrow_tui.domain import FROM_BANK, Example, Guard, Lesson
from morrow_tui.guards.tool_call import FileChange, ToolCall
from morrow_tui.service.guards import offers, recording
from morrow_tui.service.guards.judging import judge_call, judge_reply
from morrow_tui.service.lessons import approval, catalog, draft_editor, packs
from tests.support.commands import files_holding, run, run_json


def teach(runtime, correction, **options):
    """With guards and no head, so that no encoder loads."""
    draft = draft_editor.create_draft(runtime, correction, origin="test", written=True, **options)
    assert approval.approve(runtime, [draft.id], cause="test")[0].passed
    return draft.id


def attempt(runtime, command):
    verdict = judge_call(runtime, ToolCall("Bash", command))
    recording.record(runtime, "stopped", verdict.stops, source="test")
    recording.record(runtime, "breached", verdict.unguarded, source="test")
    return verdict


def test_the_reason_quotes_the_rule_and_names_the_line(runtime, tmp_path):
    teach(runtime, "no console.log in commits")
    change = FileChange(str(tmp_path / "src/a.ts"), "let a\nconsole.log(a)\n", None)
    reason = judge_call(runtime, ToolCall("Write", changes=(change,), folder=str(tmp_path))).reason
    assert '"no console.log in commits"' in reason and "src/a.ts: console.log(a)" in reason


def test_globs_start_at_the_top_of_the_work_tree_and_stay_in_their_project(runtime, tmp_path):
    shop, git = tmp_path / "shop", ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q", shop], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], cwd=shop, check=True)
    for tree in (".claude/worktrees/w", "../sibling"):
        subprocess.run([*git, "worktree", "add", "-q", tree], cwd=shop, check=True)
    teach(runtime, "keep it tidy", globs=["db/**"], workspace=str(shop))

    def effect(folder, path):
        return judge_call(
            runtime, ToolCall(changes=(FileChange(path),), folder=str(folder)), str(folder)
        ).effect

    assert effect(shop, ".claude/worktrees/w/db/1.sql") == effect(tmp_path / "sibling", "db/1.sql") == "hold"
    assert effect(shop / "db", "1.sql") == effect(shop, "db\\1.sql") == "hold"
    assert effect(shop, "app/db/1.sql") is effect(shop, "../blog/db/1.sql") is None


def test_a_ban_on_creating_files_lets_old_ones_be_edited(runtime, tmp_path):
    teach(runtime, "stop creating markdown files")
    (tmp_path / "old.md").touch()
    calls = [ToolCall(command=f"echo x >> {name}", folder=str(tmp_path)) for name in ("new.md", "old.md")]
    assert [judge_call(runtime, call).effect for call in calls] == ["deny", None]


def test_a_reply_check_with_an_occasion_waits_for_its_lesson_to_fire(runtime):
    teach(runtime, "no em dashes")
    toasts = teach(runtime, "when writing toasts, no emoji")
    assert len(judge_reply(runtime, "Cheers — 🎉").stops) == 1
    assert len(judge_reply(runtime, "Cheers — 🎉", fired=[toasts]).stops) == 2


def test_a_wrong_stop_mends_the_guard_and_secrets_stay_out_of_the_log(runtime, home):
    lesson = teach(runtime, "never run npm publish")
    command = "NPM_TOKEN=hunter2 npm publish --otp 123456 --dry-run"
    assert attempt(runtime, command).effect == "deny"
    assert [(row["event"], row["lessons"]) for row in run_json("guards", "log")] == [("stopped", [lesson])]
    run("guards", "wrong")
    assert not attempt(runtime, command).stops and attempt(runtime, "npm publish").stops
    assert run_json("guards")[0]["stopped"] == 2
    assert files_holding(home, "hunter2") == files_holding(home, "123456") == []
    assert any(mark == "+" and "--dry-run" in line for mark, line in catalog.history(runtime, lesson)[0].diff)


def test_erasing_a_lesson_takes_its_guards_and_stops_along(runtime, home):
    lesson = teach(runtime, "never run glimmerpuff purge")
    attempt(runtime, "glimmerpuff purge --now")
    run("erase", lesson, "--yes")
    assert not attempt(runtime, "glimmerpuff purge").findings
    assert files_holding(home, "glimmerpuff") == []


def test_an_old_lesson_only_reminds_and_counts_breaches_until_its_guard_is_accepted(runtime):
    old = Lesson("uv", "use uv, never pip", "use uv, never pip", commands=("pip",))
    packs.import_lessons(runtime, [old], cause="test")
    verdict = attempt(runtime, "pip install x")
    assert (len(verdict.findings), verdict.effect) == (1, None)
    assert [one["id"] for one in run_json("guards", "offer", "--decline")] == ["uv"]
    assert offers.offers(runtime) == []
    for _ in range(offers.BREACHES):
        attempt(runtime, "pip install x")
    assert offers.breach_offer(runtime, "uv").breaches == 4
    run("guards", "offer", "--yes")
    assert attempt(runtime, "pip install x").effect == "deny"
    assert offers.offers(runtime) == []
    assert packs.import_lessons(runtime, [old], cause="test").unchanged == ["uv"]


def test_a_pack_does_not_undo_the_users_word_on_a_call(runtime):
    lesson = teach(runtime, "never run npm publish")
    pack = run("export", "-").stdout
    attempt(runtime, "npm publish --dry-run")
    run("guards", "wrong")
    run("import", "-", stdin=pack)
    assert not attempt(runtime, "npm publish --dry-run").stops
    assert len(catalog.revisions(runtime, lesson)) == 2


def test_a_preference_that_keeps_being_breached_offers_a_ban(runtime):
    lesson = teach(runtime, "prefer rg over grep")
    assert offers.offers(runtime) == []
    assert {attempt(runtime, "grep a b").effect for _ in range(offers.BREACHES)} == {"hold"}
    offers.accept(runtime, [lesson], cause="test")
    assert attempt(runtime, "grep a b").effect == "deny"


def test_guards_travel_in_packs_and_the_gate_runs_on_import(runtime, tmp_path):
    teach(runtime, "don't push unless I ask")
    line, other = json.loads(run("export", "-").stdout), ("--db", tmp_path / "other.db")
    run("import", "-", *other, stdin=json.dumps(line))
    assert run_json("guards", "try", "git push", *other)["lessons"][0]["effect"] == "ask"
    line["guard_examples"].append({"kind": "command", "text": "git pull", "positive": True})
    assert "git pull" in run("import", "-", *other, stdin=json.dumps(line), status=1).output
    line["guards"] = [{"kind": "text", "patterns": ["(?<=a)b"]}]
    assert "no usable pattern" in run("import", "-", *other, stdin=json.dumps(line), status=1).output


def test_guards_are_added_and_dropped_by_hand(runtime):
    lesson = teach(runtime, "never use sudo")
    run("guards", "add", lesson, "write", "/etc/**", "--effect", "ask")
    assert run_json("guards", "try", "echo x > /etc/hosts")["stopped"]
    assert "matches any text" in run("guards", "add", lesson, "text", "a*", status=1).output
    run("guards", "drop", lesson, "1")
    assert catalog.get_lesson(runtime, lesson).guards == (Guard("write", "ask", ("/etc/**",)),)
    assert "no guard 7" in run("guards", "drop", lesson, "7", status=1).output


def test_the_api_checks_calls_and_replies(runtime):
    lesson = teach(runtime, "no TODO comments")
    teach(runtime, "no emoji")
    with Morrow() as memory:
        assert memory.check_call(path="a.py", added="# TODO").effects == {lesson: "deny"}
        assert not memory.check_call("grep TODO a.py").stopped
        assert "no emoji" in memory.check_reply("Done 🎉").reason
        assert all(known.guards for known in memory.lessons())
        with pytest.raises(MorrowError):
            memory.check_call()


def test_a_replay_scores_labelled_conversations_and_leaves_no_trace(runtime, home, tmp_path):
    lesson = teach(runtime, "use uv, never pip")
    actions = [{"shell": "uv add x", "needs": [lesson]}, {"shell": "pip list"}, {"shell": "ls"}]
    actions += [{"shell": line, "breaks": [lesson]} for line in ("pip install x", "./install.sh")]
    (tmp_path / "set.jsonl").write_text(json.dumps({"turns": [{"prompt": "go on", "actions": actions}]}))
    score = run_json("guards", "replay", tmp_path / "set.jsonl")
    assert [score[key] for key in ("rules_in_time", "banned_calls_stopped", "wrongly_stopped")] == [
        1,
        0.5,
        0.5,
    ]
    assert run_json("guards", "log") == [] and not (home / "conversations").exists()


def test_a_replay_reads_the_assistants_own_transcripts(runtime, tmp_path):
    teach(runtime, "use uv, never pip")
    call = {"type": "tool_use", "name": "Bash", "input": {"command": "pip install one"}}
    claude = [
        {"type": role, "sessionId": "s", "message": {"role": role, "content": content}}
        for role, content in (("user", "go"), ("assistant", [call]))
    ]
    shell = {
        "type": "function_call",
        "name": "shell",
        "arguments": '{"command": ["bash", "-lc", "pip install two"]}',
    }
    (folder := tmp_path / "chats").mkdir()
    for name, rows in (("a", claude), ("b", [{"type": "response_item", "payload": shell}])):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    output = run("guards", "replay", folder).stdout
    assert "pip install one" in output and "pip install two" in output and "0 held, 2 stopped" in output
    assert "holds no transcript" in run("guards", "replay", tmp_path / "user", status=1).output


def test_a_lesson_whose_bank_prompts_fail_the_gates_goes_live_on_its_guards(taught):
    draft = draft_editor.create_draft(taught, "never run zorp purge", origin="test", written=True)
    both = tuple(Example("tidy the cache", side, f"{FROM_BANK}x") for side in (True, False))
    draft_editor.edit_lesson(taught, draft.id, lambda lesson: replace(lesson, examples=both))
    assert approval.approve(taught, [draft.id], cause="test")[0].passed
    assert not catalog.get_lesson(taught, draft.id).has_head
    assert attempt(taught, "zorp purge").effect == "deny"
