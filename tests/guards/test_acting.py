import json
import subprocess

import pytest

from morrow_tui import Morrow, MorrowError
from morrow_tui.assistants.tool_calls import FileChange, ToolCall
from morrow_tui.domain import Guard, Lesson, reminders
from morrow_tui.lessons.guarding import BREACHES
from tests.support.commands import files_holding, run, run_json


def teach(core, correction, **options):
    """With guards and no head, so that no encoder loads."""
    draft = core.drafts.create_draft(correction, origin="test", written=True, **options)
    assert core.approver.approve([draft.id], cause="test")[0].passed
    return draft.id


def attempt(core, command):
    verdict = core.guards.judge_call(ToolCall("Bash", command))
    core.tally.record("stopped", verdict.stops, source="test")
    core.tally.record("breached", verdict.unguarded, source="test")
    return verdict


def test_the_reason_quotes_the_rule_and_names_the_line(core, tmp_path):
    teach(core, "no console.log in commits")
    change = FileChange(str(tmp_path / "src/a.ts"), "let a\nconsole.log(a)\n", None)
    reason = core.guards.judge_call(ToolCall("Write", changes=(change,), folder=str(tmp_path))).reason
    assert '"no console.log in commits"' in reason and "src/a.ts: console.log(a)" in reason


def test_globs_start_at_the_top_of_the_work_tree_and_stay_in_their_project(core, tmp_path):
    shop, git = tmp_path / "shop", ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q", shop], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], cwd=shop, check=True)
    for tree in (".claude/worktrees/w", "../sibling"):
        subprocess.run([*git, "worktree", "add", "-q", tree], cwd=shop, check=True)
    teach(core, "keep it tidy", globs=["db/**"], workspace=str(shop))

    def effect(folder, path):
        return core.guards.judge_call(
            ToolCall(changes=(FileChange(path),), folder=str(folder)), str(folder)
        ).effect

    assert effect(shop, ".claude/worktrees/w/db/1.sql") == effect(tmp_path / "sibling", "db/1.sql") == "hold"
    assert effect(shop / "db", "1.sql") == effect(shop, "db\\1.sql") == "hold"
    assert effect(shop, "app/db/1.sql") is effect(shop, "../blog/db/1.sql") is None


def test_a_ban_on_creating_files_lets_old_ones_be_edited(core, tmp_path):
    teach(core, "stop creating markdown files")
    (tmp_path / "old.md").touch()
    calls = [ToolCall(command=f"echo x >> {name}", folder=str(tmp_path)) for name in ("new.md", "old.md")]
    assert [core.guards.judge_call(call).effect for call in calls] == ["deny", None]


def test_a_reply_check_with_an_occasion_waits_for_its_lesson_to_fire(core):
    teach(core, "no em dashes")
    toasts = teach(core, "when writing toasts, no emoji")
    assert len(core.guards.judge_reply("Cheers — 🎉").stops) == 1
    assert len(core.guards.judge_reply("Cheers — 🎉", fired=[toasts]).stops) == 2


def test_a_wrong_stop_mends_the_guard_and_secrets_stay_out_of_the_log(core, home):
    lesson = teach(core, "never run npm publish")
    command = "NPM_TOKEN=hunter2 npm publish --otp 123456 --tag next"
    assert attempt(core, command).effect == "deny"
    assert [(row["event"], row["lessons"]) for row in run_json("guards", "log")] == [("stopped", [lesson])]
    run("guards", "wrong")
    assert not attempt(core, command).stops and attempt(core, "npm publish").stops
    assert run_json("guards")[0]["stopped"] == 2
    assert files_holding(home, "hunter2") == files_holding(home, "123456") == []
    assert any(mark == "+" and "--tag next" in line for mark, line in core.catalog.history(lesson)[0].diff)


def test_erasing_a_lesson_takes_its_guards_and_stops_along(core, home):
    lesson = teach(core, "never run glimmerpuff purge")
    attempt(core, "glimmerpuff purge --now")
    run("erase", lesson, "--yes")
    assert not attempt(core, "glimmerpuff purge").findings
    assert files_holding(home, "glimmerpuff") == []


def test_an_old_lesson_only_reminds_and_counts_breaches_until_its_guard_is_accepted(core):
    old = Lesson("uv", "use uv, never pip", "use uv, never pip", guards=reminders([], ["pip"], hold=False))
    core.packs.import_lessons([old], cause="test")
    verdict = attempt(core, "pip install x")
    assert (len(verdict.findings), verdict.effect) == (1, "remind")
    assert [one["id"] for one in run_json("guards", "offer", "--decline")] == ["uv"]
    assert core.guard_editor.offers() == []
    for _ in range(BREACHES):
        attempt(core, "pip install x")
    assert [offer.breaches for offer in core.guard_editor.offers()] == [4]
    run("guards", "offer", "--yes")
    assert attempt(core, "pip install x").effect == "deny"
    assert core.guard_editor.offers() == []
    assert core.packs.import_lessons([old], cause="test").unchanged == ["uv"]


def test_a_pack_does_not_undo_the_users_word_on_a_call(core):
    lesson = teach(core, "never run npm publish")
    pack = run("export", "-").stdout
    attempt(core, "npm publish --tag next")
    run("guards", "wrong")
    run("import", "-", stdin=pack)
    assert not attempt(core, "npm publish --tag next").stops
    assert len(core.catalog.revisions(lesson)) == 2


def test_a_preference_that_keeps_being_breached_offers_a_ban(core):
    lesson = teach(core, "prefer rg over grep")
    assert core.guard_editor.offers() == []
    assert {attempt(core, "grep a b").effect for _ in range(BREACHES)} == {"hold"}
    core.guard_editor.accept([lesson], cause="test")
    assert attempt(core, "grep a b").effect == "deny"


def test_guards_travel_in_packs_and_the_gate_runs_on_import(core, tmp_path):
    teach(core, "don't push unless I ask")
    line, other = json.loads(run("export", "-").stdout), ("--db", tmp_path / "other.db")
    run("import", "-", *other, stdin=json.dumps(line))
    assert run_json("guards", "try", "git push", *other)["lessons"][0]["effect"] == "ask"
    line["guard_examples"].append({"kind": "command", "text": "git pull", "positive": True})
    assert "git pull" in run("import", "-", *other, stdin=json.dumps(line), status=1).output
    line["guards"] = [{"kind": "text", "patterns": ["(?<=a)b"]}]
    assert "no usable pattern" in run("import", "-", *other, stdin=json.dumps(line), status=1).output


def test_guards_are_added_and_dropped_by_hand(core):
    lesson = teach(core, "never use sudo")
    run("guards", "add", lesson, "write", "/etc/**", "--effect", "ask")
    assert run_json("guards", "try", "echo x > /etc/hosts")["stopped"]
    assert "matches any text" in run("guards", "add", lesson, "text", "a*", status=1).output
    run("guards", "drop", lesson, "1")
    assert core.catalog.get_lesson(lesson).guards == (Guard("write", "ask", ("/etc/**",)),)
    assert "no guard 7" in run("guards", "drop", lesson, "7", status=1).output


def test_the_api_checks_calls_and_replies(core):
    lesson = teach(core, "no TODO comments")
    teach(core, "no emoji")
    with Morrow() as memory:
        assert memory.check_call(path="a.py", added="# TODO").effects == {lesson: "deny"}
        assert not memory.check_call("grep TODO a.py").stopped
        assert "no emoji" in memory.check_reply("Done 🎉").reason
        assert all(known.guards for known in memory.lessons())
        with pytest.raises(MorrowError):
            memory.check_call()


def test_a_replay_scores_labelled_conversations_and_leaves_no_trace(core, home, tmp_path):
    lesson = teach(core, "use uv, never pip")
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


def test_a_replay_reads_the_assistants_own_transcripts(core, tmp_path):
    teach(core, "use uv, never pip")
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


def test_a_ban_acts_before_it_has_a_head_and_with_no_encoder(core, tmp_path, monkeypatch):
    monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "empty"))
    assert run_json("teach", "never run git clean", "--yes")["status"] == "live"
    assert attempt(core, "git clean -fd").effect == "deny" and not (tmp_path / "empty").exists()
