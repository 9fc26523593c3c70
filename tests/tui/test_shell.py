"""What holds in every tab."""

import subprocess
import sys
import threading

from morrow_tui import runtime
from morrow_tui.common.settings import load_settings
from morrow_tui.morrow import throwaway_morrow
from morrow_tui.tui.app import MorrowApp
from morrow_tui.tui.tabs import TABS
from tests.support.packs import EXAMPLES, write_pack
from tests.tui.driving import SMALL, User, open_app

HOSTILE = "[bold]x[/] [@click=app.quit]y \x1b[2J\x1b]0;t\x07 [/nope] $primary"
SHOWN = "[bold]x[/] [@click"


async def test_users_text_is_shown_as_text_everywhere(core, tmp_path, server):
    line = EXAMPLES["greeting"] | {
        "rule": HOSTILE,
        "positives": [HOSTILE, *EXAMPLES["greeting"]["positives"]],
    }
    core.packs.import_pack(write_pack(tmp_path, line), cause=HOSTILE)
    core.drafts.create_draft(HOSTILE, origin="hook")
    core.selector.select(HOSTILE, source="proxy")
    server.script = [HOSTILE]
    journeys = {
        "try": [HOSTILE, "enter"],
        "lessons": ["h", "escape", "x", "escape", "e"],
        "activity": ["c"],
        "chat": [HOSTILE, "enter", "ctrl+s", "escape"],
        "inbox": ["x", "escape", "enter", "e", "escape"],
        "audit": [],
    }
    async with open_app(core, workspace="[red]\x1b[1mhere") as user:
        for tab, steps in journeys.items():
            await user.go(tab)
            for step in steps or ["down", "down"]:
                await (user.type(step) if step is HOSTILE else user.press(step))
                assert SHOWN[:10] in user.screen, (tab, step)
                assert not {"\x1b", "\x07"} & set(user.screen), (tab, step)
        assert "project [red]" in user.text


async def test_the_app_draws_and_takes_typing_while_the_encoder_downloads(core, monkeypatch):
    finish, real = threading.Event(), runtime.open_encoder

    def slow(settings, *, progress, **options):
        assert threading.current_thread() is not threading.main_thread()
        progress("Downloading the encoder", 1, 4)
        finish.wait(60)
        return real(settings, **options)

    monkeypatch.setattr(runtime, "open_encoder", slow)
    app = MorrowApp(core)
    try:
        async with app.run_test(size=SMALL) as pilot:
            user = User(pilot)
            await user.sees("25% Downloading the encoder")
            await user.press("h", "i", wait=False)
            await user.until(lambda: user.boxed("TextField") == "hi")
            finish.set()
            await user.settle()
            await user.sees("0 live lessons")
    finally:
        finish.set()
        app.wait_for_jobs()


def test_the_first_frame_needs_no_model_library():
    heavy = "{'onnxruntime', 'sklearn', 'openai', 'ollama', 'huggingface_hub'}"
    code = f"import sys, morrow_tui.tui.app, morrow_tui.tui.teach.pane; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


async def test_every_tab_opens_by_mouse_says_what_to_do_and_has_help(core):
    advice = {"try": "Teach one", "lessons": "Press 1", "activity": "f2 to connect", "inbox": "imports (f2)"}
    async with open_app(core, size=SMALL) as user:
        for spec in TABS:
            await user.click(spec.title)
            assert user.app.tab == spec.name
            assert advice.get(spec.name, "") in user.boxed("#stage").replace("│ │ ", "")
            assert user.rows[-1].rstrip().endswith("f1 Help  f2 Setup")
            await user.click("f1 Help")
            assert user.app.pane.HELP[:40] in user.text
            await user.click("esc Close")
    assert not core.store.path.exists(), "looking around creates no store"


async def test_the_palette_runs_the_open_tabs_commands_and_the_theme_is_kept(taught):
    async with open_app(taught, tab="lessons") as user:
        await user.press("ctrl+p")
        await user.type("pause or resume")
        await user.until(lambda: "Lessons: Pause" in user.text and "Go to" not in user.text)
        await user.press("enter")
        await user.sees("‖ paused: Write commit")
        await user.press("ctrl+t")
        assert not user.app.current_theme.dark
    assert load_settings().theme == "morrow-light"


async def test_broken_settings_are_reported_and_the_app_recovers(taught, home):
    (home / "settings.toml").write_text("writer = [")
    async with open_app(taught, tab="lessons") as user:
        assert "not valid TOML" in user.toasts
        (home / "settings.toml").write_text("shadow = true")
        await user.sees("SHADOW")
        await user.sees("6 live lessons")


async def test_the_demo_opens_on_scores_and_leaves_nothing_behind(home):
    with throwaway_morrow() as core:
        async with open_app(core, size=SMALL, demo=True) as user:
            await user.sees("● fires")
            assert "DEMO" in user.text
            assert len(core.catalog.list_lessons()) == len(EXAMPLES)
    assert not core.store.path.parent.exists()
    assert not home.exists()
