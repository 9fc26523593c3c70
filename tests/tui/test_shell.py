"""What holds on every screen."""

import subprocess
import sys
import threading

import pytest

from morrow_tui.common.settings import load_settings
from morrow_tui.models.encoders import specs
from morrow_tui.morrow import throwaway_morrow
from morrow_tui.tui import demo
from morrow_tui.tui.keys import Key
from tests.support.packs import EXAMPLES, write_pack
from tests.tui.driving import LARGE, open_app
from tests.tui.lessons import GREET, statuses

HOSTILE = "[bold]x[/] [@click=app.quit]y \x1b[2J\x1b]0;t\x07 [/nope] $primary"
PAGES = ("What matters", "History", "Chat", "Facts", "Lab", "Home")


def test_no_key_has_two_meanings():
    keys = [name for key in Key for name in key.keys]
    assert len(keys) == len(set(keys))


async def test_users_text_is_shown_as_text_everywhere(core, tmp_path, server):
    line = EXAMPLES["greeting"] | {
        "rule": HOSTILE,
        "positives": [HOSTILE, *EXAMPLES["greeting"]["positives"]],
    }
    core.packs.import_pack(write_pack(tmp_path, line), cause=HOSTILE)
    core.drafts.create_draft(HOSTILE, origin="hook")
    core.selector.select(HOSTILE, source="proxy")
    server.script = [HOSTILE]
    home = "escape c escape 2 4 5 6 x escape + escape right enter e escape escape end enter escape m escape h escape t"
    async with open_app(core, size=LARGE, workspace="[red]\x1b[1mhere") as user:
        for step in [*home.split(), HOSTILE, "Chat", HOSTILE, "enter", "ctrl+s", "escape"]:
            await {HOSTILE: user.type, "Chat": user.command}.get(step, user.press)(step)
            assert "[bold]x[/]" in user.screen or step == "Chat", step
            assert not {"\x1b", "\x07"} & set(user.screen), step
        assert "Morrow [red]" in user.text


async def test_the_app_draws_and_takes_typing_while_the_encoder_downloads(core, monkeypatch):
    finish, real = threading.Event(), specs.open_encoder

    def slow(settings, *, progress, **options):
        assert threading.current_thread() is not threading.main_thread()
        progress("Downloading the encoder", 1, 4)
        finish.wait(60)
        return real(settings, **options)

    monkeypatch.setattr(specs, "open_encoder", slow)
    async with open_app(core, settled=False) as user:
        try:
            await user.sees("25% Downloading the encoder")
            await user.press("h", "i", wait=False)
            await user.until(lambda: user.boxed("#line") == "hi")
        finally:
            finish.set()
        await user.sees("0 live lessons")


def test_the_first_frame_needs_no_model_library():
    heavy = "{'onnxruntime', 'sklearn', 'openai', 'ollama', 'huggingface_hub'}"
    code = f"import sys, morrow_tui.tui.app; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


async def test_every_page_opens_by_mouse_has_one_key_bar_and_has_help(core):
    async with open_app(core, size=LARGE) as user:
        for page in PAGES:
            await user.click(page, within="TopBar")
            assert user.app.page == page and user.rows[-1].rstrip().endswith(" help")
            await user.click(" help", within="KeyBar")
            assert user.app.pane.HELP[:40] in user.text and "Search every command" in user.text
            assert not user.rows[-1].strip(), "the keys under a dialog do not work, so they are not shown"
            await user.click("close", within="KeyBar")
    assert not core.store.path.exists(), "looking around creates no store"


async def test_every_page_shows_its_way_home_and_home_is_as_it_was_left(taught):
    async with open_app(taught) as user:
        await user.press("escape", "down")
        for page in ("Lab", "History", "Facts"):
            await user.command(page)
            assert "esc home" in user.keys
        await user.press("escape")
        assert user.app.focused.id == "lessons"


async def test_an_earlier_message_hides_neither_a_dialogs_title_nor_the_gates(taught):
    async with open_app(taught, notifications=True) as user:
        for keys, hidden in (("escape p f2", "─ Setup"), ("escape p enter", "Regression")):
            await user.press(*keys.split())
            assert hidden in user.text


async def test_the_key_bar_shows_only_keys_that_work(taught):
    taught.selector.select(GREET, source="proxy")
    async with open_app(taught) as user:
        assert user.keys.startswith("enter teach it esc to the lists f4 pause"), "letters are typed here"
        assert "erase" not in user.keys
        await user.press("escape")
        assert user.keys.startswith("c correct p pause x erase +/- mend") and "undo" not in user.keys
        await user.click("pause", within="KeyBar")
        assert statuses(taught)["greeting"] == "paused"
        assert "p resume" in user.keys and "z undo" in user.keys


async def test_the_palette_runs_what_can_be_done_here_and_the_theme_is_kept(taught):
    async with open_app(taught) as user:
        await user.command("pause or resume")
        assert "‖ Write commit" in user.boxed("#lessons")
        await user.command("light and dark")
        assert not user.app.current_theme.dark
    assert load_settings().theme == "morrow-light"


async def test_broken_settings_are_reported_and_the_app_recovers(taught, home):
    (home / "settings.toml").write_text("writer = [")
    async with open_app(taught, size=LARGE) as user:
        assert "not valid TOML" in user.toasts
        (home / "settings.toml").write_text("shadow = true")
        await user.looks_again()
        assert "SHADOW" in user.text and "6 live lessons" in user.text


@pytest.mark.parametrize("size", [(40, 12), (120, 34)])
async def test_a_resize_keeps_the_chosen_row_and_lesson(taught, size):
    taught.selector.select(GREET, source="proxy")
    async with open_app(taught) as user:
        await user.press("escape", "3")
        await user.pilot.resize_terminal(*size)
        await user.press("p")
    assert statuses(taught)["greeting"] == "paused"


async def test_the_demo_plays_a_conversation_and_leaves_nothing_behind(home, monkeypatch):
    monkeypatch.setattr(demo, "PAUSE_SECONDS", 0)
    with throwaway_morrow() as core:
        async with open_app(core, size=LARGE, workspace=str(core.store.path.parent), demo=True) as user:
            await user.looks_again()
            assert "DEMO" in user.text and "● Fires at" in user.text and "1 draft" in user.text
            assert "■ stopped" in user.row_with("git push --force", "#live")
            assert set(EXAMPLES) < set(statuses(core))
    assert not core.store.path.parent.exists() and not home.exists()


async def test_a_damaged_store_is_reported_and_no_key_ends_the_app(taught, home):
    (home / "lessons.db").write_bytes(b"no database" * 1000)
    async with open_app(taught) as user:
        assert "lessons.db" in user.toasts
        await user.type("git push -f", "escape", "p", "m", "h", "escape", "f2", "escape", "c")
        await user.type("be brief", "enter")
        assert user.app.is_running and user.boxed("#line") == "be brief", "what was typed is not lost"
