"""Guards with programs, through the hook: what a check sees, and what it cannot do."""

import re
import textwrap

import pytest

from morrow_tui.domain import Guard
from morrow_tui.morrow import Morrow
from tests.guards.playing import Player
from tests.support.commands import files_holding, run


def checking(kind, patterns, condition, **more):
    return Guard(
        kind,
        patterns=patterns,
        check=f"def check(x):\n    if {condition}:\n        return deny('No.')",
        **more,
    )


def program(body):
    return Guard("command", patterns=("make",), check="def check(x):\n" + textwrap.indent(body, "    "))


COMMIT = ("git commit",)
TESTS_FIRST = checking("command", COMMIT, "due('pytest', '*.py')")
NOT_DONE = checking("finish", (), "due(['pytest', 'make test'], ['*.py'])")
TABLES = {
    "order": (
        TESTS_FIRST,
        (["edit a.py: x", "$ git commit"], "deny"),
        (["$ pytest", "edit a.py: x", "$ git commit"], "deny"),
        (["edit a.py: x", "failed $ pytest", "$ git commit"], "deny"),
        (["$ pytest", "$ sed -i s/a/b/ a.py && git commit"], "deny"),
        (["edit a.py: x", "$ uv run pytest -q | tee log.py", "$ git commit"], None),
        (["edit a.py: x", "$ pytest && git commit"], None),
        (["edit a.md: x", "$ git commit"], None),
    ),
    "not done until": (
        NOT_DONE,
        (["edit a.py: x", "reply: Done."], "block"),
        (["edit a.py: x", "$ make test", "reply: Done."], None),
        (["edit a.py: x", "user: What does it do?", "reply: It adds."], None),
    ),
    "files that change together": (
        checking("finish", (), "changed('schema.sql', since='turn') and not changed('migrations/')"),
        (["edit schema.sql: x", "reply: Done."], "block"),
        (["edit schema.sql: x", "create migrations/2.sql: x", "reply: Done."], None),
    ),
    "a commit's message": (
        checking("command", COMMIT, "x.message and not re.match(r'(fix|feat): ', x.message)"),
        (["$ git commit -am 'Stuff'"], "deny"),
        (["$ git commit -m \"$(cat <<'EOF'\nStuff\n\nfix: no\nEOF\n)\""], "deny"),
        (["$ git commit -F - <<EOF\nStuff\nEOF"], "deny"),
        (["$ git commit -m \"$(cat <<'EOF'\nfix: a\n\nMore.\nEOF\n)\""], None),
        (["$ git commit --amend --no-edit"], None),
    ),
    "what a commit holds": (
        checking("command", ("git {add,commit}",), "any(fits(p, '*.pem') for p in x.staging)"),
        (["$ git add key.pem"], "deny"),
        (["file a/key.pem: x", "$ git add -A"], "deny"),
        (["git! add a", "$ git commit -m x"], "deny"),
        (["git! reset -q", "file b.txt: x", "$ git add b.txt && git commit -m x"], None),
    ),
    "syntax": (
        checking("write", ("*.ts",), "x.syntax('$A == $B')"),
        (["edit a.ts: if (a == 1) f()"], "deny"),
        (["edit a.ts: if (a === 1) f('a == 1')"], None),
        (["file a.ts: a == 1", "edit a.ts: f()"], None),
    ),
    "text that must stay": (
        checking("write", ("tests/",), "'def test_' in x.removed"),
        (["remove tests/a.py: def test_a(): pass"], "deny"),
        (["file tests/a.py: def test_a(): pass", "$ rm tests/a.py"], "deny"),
        (["create tests/a.py: pass"], "deny"),
        (["edit tests/a.py: def test_b(): pass"], None),
    ),
    "text that must be present": (
        checking("create", ("*.go",), "'Licence' not in x.comments"),
        (["create a.go: package a"], "deny"),
        (["create a.go: // Licence: MIT\npackage a"], None),
    ),
    "outside the project": (
        checking("write", ("**",), "not x.inside and not x.path.startswith('/var/')"),
        (["$ echo x > /etc/hosts"], "deny"),
        (["edit ../other/a.txt: x"], "deny"),
        (["$ echo x > /var/a"], None),
        (["edit a.txt: x"], None),
    ),
    "pipes, chains and loops": (
        checking("command", ("sleep",), "x.in_loop or x.background or x.chained or 'tail' in x.piped_to"),
        (["$ while true; do sleep 1; done"], "deny"),
        (["$ sleep 1 &"], "deny"),
        (["$ ls && sleep 1"], "deny"),
        (["$ sleep 1 | tail"], "deny"),
        (["$ sleep 1 | head"], None),
    ),
    "the user's messages": (
        checking("write", ("**",), "not any(x.name in said for said in messages())"),
        (["user: Fix a.py", "edit b.py: x"], "deny"),
        (["user: Fix a.py", "edit a.py: x"], None),
    ),
    "the project": (
        checking(
            "command",
            ("npm",),
            "exists('pnpm-lock.yaml') and branch() == 'main' and 'x' in read('a') and script('t')",
        ),
        (["$ npm i"], None),
        (
            [
                "file pnpm-lock.yaml: ",
                "file a: x",
                'file package.json: {"scripts": {"t": "jest"}}',
                "$ npm i",
            ],
            "deny",
        ),
    ),
    "a tool's arguments": (
        checking("tool", ("WebFetch",), "'internal' in x.args['url'] and call.tool == 'WebFetch'"),
        (['tool WebFetch: {"url": "https://internal.test"}'], "deny"),
        (['tool WebFetch: {"url": "https://public.test"}'], None),
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_each_case_gets_its_verdict(shop, name):
    guard, *table = TABLES[name]
    shop.guard(guard)
    assert [(lines, shop.verdict(*lines)) for lines, _ in table] == table


def test_a_check_may_soften_its_guard_and_never_sharpen_it(shop):
    shop.guard(program("return ask('Sure?')"))
    shop.guard(Guard("command", "ask", ("just",), check="def check(x):\n    return deny('No.')"))
    assert (shop.verdict("$ make"), shop.verdict("$ just")) == ("ask", "ask")
    assert "Sure?" in shop.play("$ make").reason


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("while True:\n    pass", "time limit"),
        ("while True:\n    branch()", "time limit|suspension"),
        ("a = 'x' * 10**9", "emory"),
        ("return check(x)", "Recursion"),
        ("return x.nothing", "nothing.*line 2"),
        ("return 3", "returned 3"),
        ("return deny(open('/etc/passwd').read())", "Permission"),
        ("import socket", "socket"),
    ],
)
def test_a_check_that_fails_is_reported_and_harms_neither_the_call_nor_other_guards(shop, body, said):
    shop.guard(program(body))
    answer = shop.play("$ make")
    assert answer.decision is None and re.search(said, answer.message)
    shop.guard(checking("command", ("make",), "'clean' in x.args"))
    assert shop.play("$ make clean").decision == "deny"


def test_a_check_has_no_clock_and_reads_nothing_outside_the_project(shop, tmp_path):
    (tmp_path / "private").write_text("hunter2")
    (shop.folder / "link").symlink_to(tmp_path / "private")
    shop.guard(
        program(
            "import datetime\nreturn deny(f\"[{read('../private')}{read('link')}] {datetime.date.today()}\")"
        )
    )
    assert "[] 2000-01-01" in shop.play("$ make").reason


def test_a_turn_is_sent_back_while_the_model_keeps_acting_and_never_for_ever(shop):
    shop.guard(NOT_DONE)
    assert shop.verdict("edit a.py: x", "reply: Done.") == "block"
    assert [shop.play("$ ls", "reply: Done.").decision for _ in range(4)] == ["block", "block", None, None]
    assert shop.verdict("edit a.py: x", "reply: Done.") == "block"
    explained = shop.play("reply: There is no pytest here.")
    assert explained.decision is None and "still breaks" in explained.message


def test_a_call_that_never_ran_does_not_count(shop):
    shop.guard(TESTS_FIRST)
    shop.play("user: Go.", "edit a.py: x", "$ pytest")
    assert shop.play("user: No, not that.", "$ git commit").decision == "deny"


def test_a_new_process_knows_the_conversation_from_the_log(shop):
    shop.guard(TESTS_FIRST)
    shop.play("user: Go.", "edit a.py: x", "failed $ pytest", "reply: It fails.")
    with Morrow() as other:
        later = Player(other, shop.folder)
        later.chat.fields = shop.chat.fields
        assert later.play("$ git commit").decision == "deny"
        assert later.play("$ pytest", "$ git commit").decision is None


def test_what_is_remembered_falls_under_hiding_retention_and_erasure(shop, core, home):
    shop.guard(checking("command", ("make",), "any('zanzibar' in c['command'] for c in calls())"))
    shop.play("user: Go.", "$ TOKEN=hunter2hunter2 zanzibar", "create .env: PLAIN=quokka", "$ ls")
    assert shop.play("$ make").decision == "deny"
    assert files_holding(home, "hunter2") == files_holding(home, "quokka") == []
    core.activity.delete(None)
    assert shop.play("user: Go on.", "$ make").decision is None
    run("config", "activity", "false")
    assert shop.play("$ zanzibar wombat", "$ make").decision == "deny"
    assert files_holding(home, "wombat") == []


def test_earlier_calls_look_as_the_present_one_does(shop):
    test = "any(f.act == 'create' for c in calls() for f in c.files) and calls()[-1].runs[0].matches('ls -a')"
    shop.guard(checking("command", ("make",), test))
    assert [shop.verdict("create a.py: x", f"$ {line}", "$ make") for line in ("ls -la", "ls")] == [
        "deny",
        None,
    ]


@pytest.mark.parametrize(
    ("printed", "verdict"), [("1 failed, 3 passed", "deny"), ("4 passed, 0 failed", None)]
)
def test_behind_a_pipe_the_output_says_whether_the_tests_passed(shop, printed, verdict):
    shop.guard(TESTS_FIRST)
    shop.play("edit a.py: x", "$ ls")
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest 2>&1 | tail -5"}, "tool_use_id": "a"}
    shop.chat.send("PreToolUse", **call)
    shop.chat.send("PostToolUse", **call, tool_response={"stdout": printed})
    assert shop.play("$ git commit").decision == verdict


def test_a_stop_for_the_order_of_steps_is_let_through_once_and_never_excused_for_good(shop):
    shop.guard(TESTS_FIRST)
    assert shop.verdict("edit a.py: x", "$ git commit") == "deny"
    assert "lift the rule for good" in run("guards", "wrong", "--workspace", shop.folder, status=1).stderr
    assert "a.py: x › $ git commit" in shop.chat.say("morrow: wrong, it was only a comment").context
    assert shop.play("$ git commit").decision is None
    assert shop.verdict("edit a.py: y", "$ git commit") == "deny"


def test_a_turn_answers_to_the_project_whose_files_it_changed(shop, core, tmp_path):
    shop.guard(NOT_DONE)
    other = Player(core, tmp_path / "other")
    assert other.verdict("edit a.py: x", "reply: Done.") is None
    assert other.verdict(f"edit {shop.folder}/a.py: x", "reply: Done.") == "block"
