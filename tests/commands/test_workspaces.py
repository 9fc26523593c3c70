"""A workspace sees its own lessons and the global ones, and no others."""

import json

from tests.support.commands import run, run_json, selected, statuses
from tests.support.packs import SOURDOUGH, always, write_pack


def test_a_named_workspace_sees_its_own_and_the_global_lessons(tmp_path):
    run("import", write_pack(tmp_path, always("shared")))
    run("import", write_pack(tmp_path, always("suit")), "--workspace", "work")
    draft = run_json("teach", "no emojis", "--workspace", "work")["id"]
    assert set(statuses("--workspace", "work")) == set(statuses("--all")) == {"shared", "suit", draft}
    assert set(statuses()) == set(statuses("--workspace", "home")) == {"shared"}
    assert selected("hi") == ["shared"] and set(selected("hi", "--workspace", "work")) == {"shared", "suit"}
    assert json.loads(run("export", "--workspace", "work").stdout)["id"] == "suit"


def test_the_nearest_ancestor_folder_wins(tmp_path, monkeypatch):
    outer, inner = tmp_path / "code", tmp_path / "code" / "app"
    (inner / "src").mkdir(parents=True)
    run("import", write_pack(tmp_path, always("outer")), "--workspace", outer)
    run("import", write_pack(tmp_path, always("inner")), "--workspace", f"{inner}/")
    (tmp_path / "link").symlink_to(inner)
    monkeypatch.chdir(inner / "src")
    for place, expected in [
        (".", ["inner"]),
        (tmp_path / "link", ["inner"]),
        (outer / "apple", ["outer"]),
        (tmp_path / "codex", []),
    ]:
        assert selected("hi", "--workspace", place) == expected


def test_a_command_does_not_reach_into_another_workspace(tmp_path):
    run("import", write_pack(tmp_path, always("tone", "Be formal.")), "--workspace", "work")
    for command in (["pause", "tone"], ["erase", "tone", "--yes"], ["feedback", "tone", "hi", "--fire"]):
        assert "belongs to the workspace work" in run(*command, status=1).stderr
    assert statuses("--all") == {"tone": "live"}


def test_one_pack_in_two_workspaces_makes_two_lessons(tmp_path):
    pack = write_pack(tmp_path, always("tone"))
    for workspace in ("work", "home"):
        run("import", pack, "--workspace", workspace)
    assert run_json("import", pack, "--workspace", "home")["lessons"] == []
    assert json.loads(run("export", "--workspace", "home").stdout)["id"] == "tone"
    run("erase", "tone", "--yes", "--workspace", "home")
    assert [lesson["workspace"] for lesson in run_json("list", "--all")] == ["work"]


def test_global_heads_learn_nothing_from_a_workspace(taught, tmp_path):
    prompt = SOURDOUGH["positives"][0]
    before = run_json("select", prompt)["scores"]
    run("import", write_pack(tmp_path, SOURDOUGH), "--workspace", "home")
    assert run_json("select", prompt)["scores"] == before
    assert SOURDOUGH["id"] in selected(prompt, "--workspace", "home")
