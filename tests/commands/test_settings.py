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


def test_settings_copied_from_a_chat_read_the_same(home):
    home.mkdir()
    (home / "settings.toml").write_text("```toml\nshadow\xa0=\xa0true\n```\n")
    assert load_settings().shadow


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


GOOD = 'theme = "nord"\n{}\n[connections.proxy]\nbudget = 900\n'


@pytest.mark.parametrize(
    ("line", "cause", "keeps_prompts"),
    [
        ("shadw = true", "Did you mean shadow?", True),
        ('shadow = "yes"', "true or false", True),
        ("shadow = True", "not valid TOML", True),
        ("shadow = true\nshadow = false", "set twice", True),
        ("activty = false", "Did you mean activity?", False),
        ("activity = off", "not valid TOML", False),
        ("keep_prompts = false", "unknown setting", False),
        ("<<<<<<< HEAD", "not valid TOML", False),
        ("[connections.chat\nprofile = 'precise'", "no new table", False),
    ],
)
def test_a_fault_costs_only_its_own_line_and_can_be_mended(home, core, line, cause, keeps_prompts):
    home.mkdir()
    (home / "settings.toml").write_text(GOOD.format(line))
    settings = core.settings
    assert (settings.theme, settings.connection("proxy", "precise").budget) == ("nord", 900)
    assert (settings.shadow, settings.activity) == (False, keeps_prompts)
    assert cause in core.settings_problem and cause in run("select", "hello", status=1).stderr
    assert cause in run("list").stderr and cause in run("doctor", status=1).stdout
    assert cause in run("config", "--mend").stdout
    assert not core.settings_problem and core.settings.theme == "nord"
    assert core.settings.activity == (keeps_prompts or "activ" not in line)


def test_setting_a_key_replaces_the_line_that_was_meant_for_it(home, core):
    home.mkdir()
    (home / "settings.toml").write_text(GOOD.format("shadw = true\nwriter = 3"))
    assert "writer must be text" in run("config", "shadow", "true").stderr
    assert not run("config", "writer", "bank").stderr
    assert (core.settings.shadow, core.settings.writer, core.settings_problem) == (True, "bank", "")


def test_what_is_in_doubt_neither_deletes_prompts_nor_sends_text_elsewhere(home, core):
    home.mkdir()
    (home / "settings.toml").write_text(
        'activity_days = "365"\nwriter = "openai:local"\nopenai_baseurl = "http://127.0.0.1:1/v1"\n'
    )
    assert core.settings.activity_days > 365 and core.settings.writer == ""


def test_a_file_that_cannot_be_read_keeps_no_prompts(home, core):
    (home / "settings.toml").mkdir(parents=True)
    assert not (core.settings.activity or core.settings.shadow) and "Cannot read" in core.settings_problem
