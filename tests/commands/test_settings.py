"""`morrow config` and the settings file."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from morrow_tui.common.settings import load_settings, save_settings
from tests.support.commands import run

KEY = "sk-proj-unmistakable0123"


def test_a_change_keeps_comments_and_reaches_an_open_process(home, core):
    home.mkdir()
    (home / "settings.toml").write_text("# mine\nactivity_days = 3\n")
    assert core.settings.activity
    run("config", "activity", "off")
    run("config", "connections.proxy.budget", "900")
    assert not core.settings.activity and core.settings.connection("proxy", "precise").budget == 900
    assert (home / "settings.toml").read_text().startswith("# mine\n")
    assert run("config", "activity_days").stdout == "3\n" and "activity = false" in run("config").stdout


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("api_key", KEY, "unknown setting 'api_key'"),
        ("openai_key_variable", KEY, "never the key itself"),
        ("openai_base_url", f"http://me:{KEY}@127.0.0.1/v1", "must not hold a password"),
        ("openai_base_url", "not an address", "must be an address"),
        ("activity", "maybe", "true or false"),
        ("activity_rows", "9" * 15, "a whole number from 1"),
        ("activity.days", "3", "true or false"),
        ("encoder", "bert", "Unknown encoder"),
        ("writer", "cli:nothing", "Unknown model"),
        ("connections.claude.profile", "precise", "claude-code, codex"),
        ("connections.proxy.profile", "loose", "precise or generous"),
        ("connections.proxy.budget", "5", "300 or more"),
    ],
)
def test_a_bad_value_is_refused_and_never_written_or_echoed(home, key, value, cause):
    result = run("config", key, value, status=1)
    assert cause in result.stderr and KEY not in result.output and not (home / "settings.toml").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_settings_saved_on_windows_read_and_change_the_same(home, encoding):
    home.mkdir()
    (home / "settings.toml").write_bytes('\r\n# café\r\n\r\ntheme = "nord"\r\n'.encode(encoding))
    run("config", "shadow", "true")
    assert (load_settings().theme, load_settings().shadow) == ("nord", True)


def test_a_broken_file_is_named_with_its_line(home):
    home.mkdir()
    (home / "settings.toml").write_text("shadow = true\nwriter = bank\n")
    message = run("config", status=1).stderr
    assert "settings.toml" in message and "line 2" in message


def test_changes_made_at_once_are_all_kept():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: save_settings({f"connections.c{n}.budget": 300 + n}), range(16)))
    assert len(load_settings().connections) == 16


def test_a_tilde_that_names_nobody_is_an_ordinary_folder(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("config", "encoder", "folder:~nobody-here/model")
    assert "~nobody-here" in run("doctor", status=1).output
    monkeypatch.setenv("MORROW_HOME", "~nobody-here")
    assert str(tmp_path / "~nobody-here") in run("config").output
