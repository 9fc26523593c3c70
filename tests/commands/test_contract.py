"""What scripts rely on: output, streams and exit codes."""

import json
import subprocess
import sys

import pytest

from tests.support.commands import run, run_json, run_process, selected, statuses
from tests.support.packs import EXAMPLES, always, contents, write_pack

GREET = "Say hello to me."


def test_a_missing_store_reads_as_empty_and_stays_missing(tmp_path, home):
    absent = tmp_path / "no" / "such.db"
    assert run_json("--db", absent, "list") == []
    result = run_json("select", GREET, "--db", absent)
    assert (result["selected"], result["scores"]) == ([], {})
    assert run("export", "--db", absent).stdout == ""
    assert json.loads(run("select", "--batch", "-", stdin='{"prompt": "hi"}').stdout)["selected"] == []
    for command in (["pause", "x"], ["resume", "x"], ["erase", "x", "--yes"], ["approve", "x"]):
        assert "no lesson 'x'" in run(*command, "--db", absent, status=1).stderr
    assert not absent.parent.exists() and not home.exists()


def test_the_option_picks_the_store_before_the_variable(tmp_path, home, monkeypatch):
    monkeypatch.setenv("MORROW_DB", str(tmp_path / "variable.db"))
    run("import", write_pack(tmp_path, always("one")))
    run("--db", tmp_path / "odd ?#%é.db", "import", write_pack(tmp_path, always("two")))
    assert statuses() == {"one": "live"}
    assert statuses("--db", tmp_path / "odd ?#%é.db") == {"two": "live"}
    assert not home.exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["nonsense"],
        ["teach"],
        ["select"],
        ["select", "hi", "--batch", "file"],
        ["select", "hi", "--profile", "loose"],
        ["pause"],
        ["import"],
        ["approve"],
        ["feedback", "id", "prompt"],
        ["list", "--nonsense"],
    ],
    ids=" ".join,
)
def test_bad_usage_exits_2_with_nothing_on_stdout(arguments):
    result = run(*arguments, status=2)
    assert result.stdout == "" and "Usage" in result.stderr


def test_the_app_needs_a_terminal():
    assert "needs a terminal" in run(status=1).stderr


def test_select_scores_live_lessons_best_first(taught, tmp_path):
    run("import", write_pack(tmp_path, always("brief")))
    run("pause", "pnpm")
    run("teach", "tell me the tide times in knots", "--always")
    result = run_json("select", GREET)
    assert result["selected"] == ["brief", "greeting"]
    assert set(result["scores"]) == {"brief", *EXAMPLES} - {"pnpm"}
    scores = list(result["scores"].values())
    assert scores == sorted(scores, reverse=True) and scores[0] == 1 and scores[-1] >= 0
    assert result["profile"] == "precise" and "Captain Maple" in result["text"]


def test_select_prints_only_the_rules_on_stdout(taught):
    hit, miss = run("select", GREET), run("select", "How far away is Neptune?")
    assert "Good day, Captain Maple." in hit.stdout and "greeting" in hit.stderr
    assert miss.stdout == "" and "No lesson applies" in miss.stderr


def test_select_is_not_cut_by_the_budget(tmp_path):
    run(
        "import",
        write_pack(tmp_path, *(always(f"long-{n}", f"Rule {n}. " + "word " * 500) for n in range(4))),
    )
    result = run_json("select", "anything")
    assert len(result["selected"]) == 4 and result["left_out"]


@pytest.mark.parametrize("raw", [GREET.encode(), GREET.encode("utf-16"), GREET.encode() + b"\xe9\r\n"])
def test_select_reads_standard_input_in_any_encoding(taught, raw):
    assert run_json("select", "-", stdin=raw)["selected"] == ["greeting"]


@pytest.mark.parametrize(
    "prompt",
    ["", " \n", "\0", "\udcff", "🙂", "'; DROP TABLE lessons; --", "x " * 200_000],
    ids=lambda p: ascii(p[:12]),
)
def test_any_prompt_can_be_scored(taught, prompt):
    assert set(run_json("select", prompt)["scores"]) == set(EXAMPLES)


def test_a_batch_answers_every_line_in_order_and_logs_nothing(taught):
    history = [
        {"role": "user", "content": "Give me a recipe for lentil soup"},
        {"role": "assistant", "content": "."},
    ]
    lines = [
        json.dumps({"prompt": GREET, "expect": ["ignored"]}).encode(),
        b'{"prompt": "cut off',
        b"{",
        b'{"prompt": 7}',
        b'{"prompt": "caf\xe9"}',
        b'{"prompt": "hi", "history": "text"}',
        json.dumps({"prompt": "and another one?", "history": history}).encode(),
        b"[1, 2]",
    ]
    results = [
        json.loads(line)
        for line in run("select", "--batch", "-", stdin=b"\n".join(lines)).stdout.splitlines()
    ]
    assert [result["selected"] for result in results] == [["greeting"], [], [], [], [], [], ["grams"], []]
    for line in (2, 3, 4, 5, 6, 8):
        assert f"line {line}:" in results[line - 1]["error"]
    assert not taught.log.path.exists()
    assert results[0]["scores"] == run_json("select", GREET)["scores"]
    assert [row.prompt for row in taught.activity.recent()] == [GREET]


def test_list_gives_each_status(taught):
    run("pause", "grams")
    draft = run_json("teach", "be brief")["id"]
    listed = {lesson["id"]: lesson for lesson in run_json("list")}
    assert [listed[key]["status"] for key in ("greeting", "grams", draft)] == ["live", "paused", "draft"]
    assert listed["pnpm"]["rule"] == "Use pnpm, not npm."
    assert "still a draft" in run("pause", draft, status=1).stderr


def test_a_pause_by_another_process_holds_on_the_next_prompt(taught):
    heads = contents(taught)["heads"]
    assert taught.selector.select(GREET).selected == ["greeting"]
    assert run_process("pause", "greeting").returncode == 0
    assert taught.selector.select(GREET).selected == []
    run("pause", "greeting")
    run("resume", "greeting")
    assert taught.selector.select(GREET).selected == ["greeting"]
    assert contents(taught)["heads"] == heads
    assert [row[0] for row in contents(taught)["audit"][len(EXAMPLES) :]] == ["pause", "resume"]


def test_erase_needs_yes_without_a_terminal(taught):
    assert "--yes" in run("erase", "greeting", stdin="y\n", status=1).stderr
    assert selected(GREET) == ["greeting"]


def test_terminal_controls_in_a_rule_are_never_printed(tmp_path):
    run("import", write_pack(tmp_path, always("odd", "Be \x1b]0;title\x07 \x9b2J brief [bold]\u202e")))
    for arguments in (["list"], ["select", "hi"], ["list", "--json"], ["select", "hi", "--json"]):
        output = run(*arguments).output
        assert "brief [bold]" in output and not set(output) & set("\x1b\x07\x9b\u202e")


def test_the_hot_path_loads_nothing_heavy_and_opens_no_connection(taught):
    script = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
from morrow_tui import Morrow
from morrow_tui.cli.root import morrow
assert Morrow().select({GREET!r}).selected == ["greeting"]
morrow(["select", {GREET!r}], standalone_mode=False)
print(*{{name.partition(".")[0] for name in sys.modules}})
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    loaded = set(result.stdout.splitlines()[-1].split())
    heavy = "sklearn scipy openai ollama textual pydantic huggingface_hub httpx aiohttp sqlite_utils mcp"
    assert "onnxruntime" in loaded and not loaded & set(heavy.split())
