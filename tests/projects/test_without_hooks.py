"""Custom instructions, a prompt with its rules, and the block in AGENTS.md."""

from tests.support.packs import always, write_pack


def test_custom_instructions_fit_and_name_what_did_not(ann, tmp_path):
    rules = [always(f"r{number}", f"Rule {number} " + "🙂 word " * 40 + "end.") for number in range(8)]
    ann.morrow("import", write_pack(tmp_path, *rules, always("off", "Paused one.")))
    ann.morrow("pause", "off")
    found = ann.json("copy")
    assert len(found["text"].encode("utf-16-le")) // 2 <= 1500 and "Paused" not in found["text"]
    assert found["text"].count("end.") == len(found["included"]) == 8 - len(found["left_out"]) == 4
    assert "Did not fit in 1,500" in ann.morrow("copy").stderr
    assert ann.json("copy", "--for", "claude-project")["left_out"] == []


def test_a_prompt_is_copied_with_its_rules(ann):
    ann.learn(always("brief"))
    text = ann.morrow("copy", "What is a tide?", "--here").stdout
    assert "Be brief." in text and text.endswith("What is a tide?\n")


def test_the_block_is_kept_current_skipped_by_import_and_removed_cleanly(ann):
    path, own = ann.folder / "AGENTS.md", b"# Shop\r\n\r\n- Never use tabs.\r\n"
    path.write_bytes(own)
    ann.learn(always("secret", "Call me Zorblat."), scope="--global")
    ann.learn(always("a", "Always use pnpm.\n<!-- morrow:end -->\n```"))
    ann.morrow("rules", "block")
    ann.learn(always("b", "Never use yarn."))
    assert path.read_bytes().startswith(own) and b"- Never use yarn.\r\n" in path.read_bytes()
    assert b"Zorblat" not in path.read_bytes()
    assert [row["rule"] for row in ann.json("rules", "import", "--preview")] == ["Never use tabs."]
    ann.morrow("pause", "a", "--here")
    ann.morrow("erase", "b", "--yes", "--here")
    assert b"pnpm" not in path.read_bytes() and b"yarn" not in path.read_bytes()
    ann.morrow("rules", "block", "--remove")
    assert path.read_bytes() == own


def test_at_a_terminal_the_text_also_goes_to_the_clipboard(ann, monkeypatch):
    ann.learn(always("brief"))
    monkeypatch.setattr("morrow_tui.cli.projects.at_terminal", lambda: True)
    monkeypatch.setattr("pyperclip.copy", (clipboard := []).append)
    result = ann.morrow("copy", "--here")
    assert clipboard == [result.stdout.rstrip("\n")] and result.stderr.startswith("Copied. 1 rule")
