"""From an empty store to a connected assistant, and in and out of files, without leaving the app."""

import json
import shutil
from pathlib import Path

from morrow_tui.common.settings import load_settings
from tests.projects.machines import Person, git, repository
from tests.store.test_released_formats import RELEASED
from tests.support.packs import always, write_pack
from tests.tui.driving import open_app
from tests.tui.lessons import WIPING, only_draft, proposal, stops


def rules(core):
    return {entry.rule: (entry.status, entry.workspace) for entry in core.catalog.list_lessons(None)}


async def test_a_first_run_imports_the_rule_file_and_connects_by_following_the_notices(core, tmp_path):
    project = repository(tmp_path / "shop")
    (project / "CLAUDE.md").write_text(
        text := "- Always answer in British English.\n- The API lives in src/api.\n"
    )
    (settings := Path.home() / ".claude" / "settings.json").parent.mkdir()
    async with open_app(core, workspace=str(project)) as user:
        assert "This project has rules in CLAUDE.md. f3 import" in user.text
        await user.press("f3", "enter", "enter")
        assert {status for status, _ in rules(core).values()} == {"draft"}
        assert "Left out, as no rule: The API lives in src/api." in user.text
        await user.press("y")
        assert rules(core) == {"Always answer in British English.": ("live", str(project))}

        await user.click("Claude Code does not get your lessons yet")
        assert not settings.exists()
        await user.press("y")
        assert "UserPromptSubmit" in json.loads(settings.read_text())["hooks"]
        assert "f3" not in user.text

        await user.press("f2")
        assert "Claude Code ● connected" in user.text
        await user.press("enter", "y")
        assert "Claude Code ○ found" in user.text
    assert not settings.exists()
    assert (project / "CLAUDE.md").read_text() == text


async def test_a_rule_file_goes_to_a_large_writer_after_a_yes_and_its_lessons_follow_it(
    core, server, tmp_path
):
    project = repository(tmp_path / "shop")
    (project / "CLAUDE.md").write_text(
        "- Zorp must not be used to wipe things.\n- Always answer in British English.\n"
    )
    server.script = [proposal(WIPING | {"passage": 1}, {"rule": "", "passage": 2})]
    async with open_app(core, workspace=str(project)) as user:
        await user.press("f3")
        assert "Have openai:fake-70b read 2 passages?" in user.text and "They are sent to" in user.boxed(
            "Panel"
        )
        assert not server.chats
        await user.press("y")
        assert "Stops: zorp wipe" in user.text and not stops(core, "$ zorp wipe a", str(project))
        await user.press("y")
        assert stops(core, "$ zorp wipe a", str(project))

        (project / "CLAUDE.md").write_text("- Always answer in British English.\n")
        await user.looks_again()
        await user.click("CLAUDE.md changed")
        await user.press("y")
        assert not stops(core, "$ zorp wipe a", str(project))
        await user.press("escape", "z")
    assert stops(core, "$ zorp wipe a", str(project))


async def test_a_correction_in_a_past_chat_becomes_a_draft(core, bank, tmp_path):
    turns = ["Add zod", "I ran npm install zod.", "morrow: use pnpm, not npm"]
    messages = [
        {"role": "assistant" if at == 1 else "user", "content": text} for at, text in enumerate(turns)
    ]
    (chat := tmp_path / "chat.json").write_text(json.dumps(messages))
    async with open_app(core) as user:
        await user.press("f2")
        await user.click("Past chats", times=2)
        await user.type(str(chat), "enter")
        assert "use pnpm, not npm" in user.text and rules(core) == {}
        await user.press("y", "escape")
        assert "1 draft" in user.boxed("#lessons")
    assert only_draft(core).lesson.correction == "use pnpm, not npm"


async def test_a_declined_notice_stays_away_after_a_restart(core):
    (Path.home() / ".codex").mkdir()
    async with open_app(core) as user:
        assert "Codex does not get" in user.text
        await user.press("f3", "n")
    async with open_app(core) as user:
        assert "Codex" not in user.text


async def test_a_pack_goes_in_and_out_and_shadow_mode_is_switched(core, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pack = write_pack(tmp_path, always("brief"))
    async with open_app(core) as user:
        await user.press("f2")
        await user.click("A pack", times=2)
        await user.type("missing.jsonl", "enter")
        assert "missing.jsonl" in user.boxed("#problem").replace(" ", "")
        await user.press("ctrl+u")
        await user.type(f"'{pack}' ", "enter", "y")
        assert rules(core) == {"Be brief.": ("live", "")}

        await user.click("To a pack", times=2)
        await user.press("enter", "enter", "enter")
        assert "exists already" in user.boxed("#problem")
        await user.press("escape")
        await user.click("Shadow mode", times=2)
    assert [line["rule"] for line in json.loads((tmp_path / "lessons.json").read_text())] == ["Be brief."]
    assert load_settings().shadow


async def test_a_teammates_changes_show_after_a_pull_and_one_key_accepts_them(core, tmp_path):
    ann = Person(tmp_path / "ann.db", repository(tmp_path / "ann"))
    ann.learn(always("brief"), always("kind", "Be kind."))
    ann.morrow("team", "share")
    ann.commit()
    git(tmp_path, "clone", ann.folder, mine := tmp_path / "mine")
    async with open_app(core, workspace=str(mine)) as user:
        assert "2 new" in user.row_with("f3 review")
        await user.press("f3")
        assert "new Be kind." in user.text
        assert rules(core) == {}
        await user.press("y")
        assert "shared in morrow-lessons.toml" in user.boxed("#first")

        ann.morrow("pause", "brief", "--here")
        ann.morrow("erase", "kind", "--here", "--yes")
        ann.commit()
        git(mine, "pull")
        await user.looks_again()
        await user.press("f3", "y")
        assert rules(core) == dict.fromkeys(["Be brief.", "Be kind."], ("paused", str(mine)))
        await user.press("escape", "z")
    assert rules(core) == dict.fromkeys(["Be brief.", "Be kind."], ("live", str(mine)))


async def test_a_lesson_is_the_projects_moves_with_one_key_and_can_stay_out_of_shared_files(
    core, bank, tmp_path
):
    project = repository(tmp_path / "shop")
    async with open_app(core, workspace=str(project)) as user:
        await user.type("be brief", "enter")
        assert "Draft · only in shop" in user.text
        await user.press("a", "escape", "g")
        assert rules(core) == {"be brief": ("live", "")}
        assert "Scope everywhere" in user.boxed("#first")
        await user.press("g", "f2")
        await user.click("To your team", times=2)
        await user.press("y")
        await user.click("Any other tool", times=2)
        await user.press("y", "escape")
        shared = [project / "morrow-lessons.toml", project / "AGENTS.md"]
        assert all("be brief" in path.read_text() for path in shared)
        await user.press("P")
        assert not any("be brief" in path.read_text() for path in shared)
        await user.press("z", "f2")
        assert all("be brief" in path.read_text() for path in shared)

        for item, is_kept in (("To your team", core.team.file_of), ("Any other tool", core.rule_block.files)):
            await user.click(item, times=2)
            await user.press("y")
            assert not is_kept(str(project))
            await user.press("z")
            assert is_kept(str(project))
        assert all("be brief" in path.read_text() for path in shared)


async def test_the_sheet_and_the_approval_say_whether_the_team_gets_the_lesson(core, bank, tmp_path):
    project = repository(tmp_path / "shop")
    core.team.share(str(project), cause="test")
    async with open_app(core, workspace=str(project)) as user:
        await user.type("be brief", "enter")
        assert "Not shared through morrow-lessons.toml until you press P" in user.boxed("#gates")
        await user.press("a")
        assert "Not shared" in user.toasts and "be brief" not in (project / "morrow-lessons.toml").read_text()
        await user.press("escape", "P")
    assert "be brief" in (project / "morrow-lessons.toml").read_text()


async def test_rules_are_copied_as_instructions_and_with_a_prompt(core, tmp_path, clipboard):
    long = "Mention the weather. " * 80
    core.packs.import_pack(write_pack(tmp_path, always("brief"), always("long", long)), cause="test")
    async with open_app(core) as user:
        await user.press("escape", "C")
        assert "Copied 1 rule for ChatGPT" in user.text
        assert "1 rule did not fit in 1,500 characters: - Mention the weather." in user.boxed("Panel")
        assert clipboard[-1].endswith("- Be brief.")
        await user.press("ctrl+r")
        assert long.strip() in clipboard[-1]

        await user.press("escape", "t")
        await user.type("Plan my week", "ctrl+y")
        assert "Be brief." in clipboard[-1]
        assert clipboard[-1].endswith("Plan my week")
        assert user.app.clipboard == clipboard[-1]


async def test_a_released_store_is_offered_the_newer_encoder(core, home):
    home.mkdir()
    shutil.copy(RELEASED / "format-3.db", home / "lessons.db")
    before = core.snapshot().space.identity
    async with open_app(core) as user:
        await user.press("f2")
        await user.click("Encoder", times=2)
        assert core.snapshot().space.identity == before
        await user.press("y")
        assert "Encoder" not in user.text
    assert core.snapshot().space.identity != before
