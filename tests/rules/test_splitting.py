from contextlib import closing
from pathlib import Path

import pytest

from evals.benchmarks.rulefiles.split import read_labelled, verdicts
from morrow_tui.common.errors import InputError
from morrow_tui.common.user_files import MAX_BYTES
from morrow_tui.morrow import Morrow
from morrow_tui.projects.rulefiles.markdown import read_front_matter
from morrow_tui.projects.rulefiles.passages import MAX_PASSAGES
from tests.rules.files import ENCODINGS, write

MESSY = Path(__file__).parents[2] / "evals" / "fixtures" / "rules" / "fitting" / "messy.txt"


def survey(*paths):
    with closing(Morrow()) as morrow:
        return morrow.rule_files.survey([*map(str, paths)])


def rows_of(text, name="CLAUDE.md"):
    return survey(write(Path.home() / "shop" / name, text)).rows


def rules_of(text):
    return [row.passage.rule for row in rows_of(text) if row.kind != "other"]


def places(*paths):
    return {file.path.name: file.workspace for file in survey(*paths).files}


def test_the_messy_file_of_sixty_rules_is_cut_as_labelled():
    results = list(verdicts(*read_labelled(MESSY)))
    assert sum(kind != "other" for kind, *_ in results) == 60
    assert [line for _, _, bounded, line in results if not bounded] == []
    assert sum(kind != got for kind, got, *_ in results) <= 3


@pytest.mark.parametrize("form", ENCODINGS)
def test_a_file_reads_the_same_however_it_was_saved(form):
    text = "---\nglobs: *.py\n---\n" + "".join(read_labelled(MESSY)[0])
    clean, saved = (
        [(r.kind, r.passage.rule, r.file.globs) for r in rows_of(t)] for t in (text, ENCODINGS[form](text))
    )
    assert clean == saved


def test_descriptions_are_no_rules():
    text = """## Layout
- `ingest/` - reads the feeds
- `render.py`: turns entries into pages
## How publishing works
- Writes each page to a staging folder
- Supports partial rebuilds
- Drafts are kept in memory until the build ends
## Style
- Raise specific exceptions
"""
    assert rules_of(text) == ["Style: Raise specific exceptions"]


def test_a_title_names_the_subject_only_where_the_file_has_one():
    text = "# Terraform\n- Never hard-code a region\n"
    assert [rows_of(text, name)[0].passage.heading for name in ("AGENTS.md", ".claude/rules/tf.md")] == [
        "",
        "Terraform",
    ]


def test_a_rule_keeps_its_headings_and_its_code():
    text = "# Acme\n## Python\n### Errors\n- Raise like this:\n```py\n# not a heading\n- nor a rule\n```\n- Log it\n"
    assert rules_of(text) == [
        "Python › Errors: Raise like this:\n```py\n# not a heading\n- nor a rule\n```",
        "Python › Errors: Log it",
    ]


@pytest.mark.parametrize("above", ["## Never", "Never:", "**Never:**", "**Never**", "- Never:"])
def test_an_item_keeps_the_negation_above_it(above):
    assert rules_of(f"{above}\n  - skip tests\n  - edit the lockfile\n") == [
        "Never: skip tests",
        "Never: edit the lockfile",
    ]


def test_a_negation_ends_at_a_heading_in_capitals():
    assert (
        rules_of("## Do not\n- Skip tests\n\nDOCKER\n\nPin base images.\n")[1] == "DOCKER: Pin base images."
    )


def test_steps_stay_together_and_numbered_rules_do_not():
    assert len(rows_of("To release:\n1. Bump the version\n2. Tag the commit\n")) == 1
    assert len(rules_of("Follow these rules:\n1. Bump the version\n2. Tag the commit\n")) == 2


def test_examples_under_their_own_heading_stay_with_their_rule():
    (rule,) = rules_of(
        "## Style\nPrefer early returns.\n\n### Good\n```js\nreturn a\n```\n**Bad:**\n```js\nelse\n```\n"
    )
    assert "return a" in rule and "else" in rule


def test_comments_are_no_rules_except_in_code():
    text = "<!--\n- Never do this\n-->\n- Mark slots so:\n```html\n<!-- slot -->\n```\n"
    assert rules_of(text) == ["Mark slots so:\n```html\n<!-- slot -->\n```"]


def test_an_indented_file_in_tags_is_no_code_block():
    assert rules_of("    <rules>\n    - Be brief\n    - Use tabs\n    </rules>\n") == ["Be brief", "Use tabs"]


def test_rules_in_another_language_are_always_on_since_the_encoder_cannot_place_them():
    rows = rows_of(
        "## Regeln\n- Bitte schreibe die Tests mit pytest\n- Nutze für Pakete nicht npm und yarn\n"
    )
    assert [row.kind for row in rows] == ["always", "always"]


@pytest.mark.parametrize(
    ("lines", "globs"),
    [
        ("globs: *.py", ("*.py",)),
        ("globs: *.py,src/**/*.{ts,tsx} , [id].tsx", ("*.py", "src/**/*.{ts,tsx}", "[id].tsx")),
        ("globs: [\"*.rs\", 'a b/*'] # optional", ("*.rs", "a b/*")),
        ('paths:\n  - "src/**"\n  - *.go\n-', ("src/**", "*.go")),
        ('applyTo: "**/*.ts,**/*.tsx"', ("**/*.ts", "**/*.tsx")),
        ('applyTo: "**"', ()),
        ("description: a: b: c\nglobs:\nalwaysApply: false", ()),
    ],
)
def test_front_matter_is_read_whether_or_not_it_is_yaml(lines, globs):
    front = read_front_matter(f"---\n{lines}\n---\nUse tabs".split("\n"))
    assert (front.globs, front.length) == (globs, lines.count("\n") + 3)


def test_dividers_are_not_front_matter():
    assert rules_of("---\nAlways use tabs.\n\n---\nBe brief.\n") == ["Always use tabs.", "Be brief."]


@pytest.mark.parametrize(
    ("front", "kind", "when"),
    [
        ("globs: *.py\nalwaysApply: true", "always", ""),
        ("globs: *.py\nalwaysApply: false", "conditional", "working on *.py"),
        (
            "description: >\n  Writing to\n  customers\nalwaysApply: false",
            "conditional",
            "Writing to customers",
        ),
    ],
)
def test_front_matter_decides_the_kind(front, kind, when):
    (row,) = rows_of(f"---\n{front}\n---\n- Be brief\n")
    assert (row.kind, row.when) == (kind, when)


def test_a_folder_stands_for_every_kind_of_rule_file_in_its_own_project(project):
    names = [
        *("CLAUDE.md", "CLAUDE.local.md", "api/AGENTS.md", ".cursorrules", ".claude/rules/deep/a.md"),
        *(".cursor/rules/b.mdc", ".github/copilot-instructions.md", ".github/instructions/c.instructions.md"),
    ]
    for name in (*names, "README.md", "node_modules/x/GEMINI.md", "other/.git/HEAD", "other/GEMINI.md"):
        write(project / name, "- Be brief\n")
    assert places(project) == {Path(name).name: str(project) for name in names}
    assert list(places(project / ".cursor" / "rules")) == ["b.mdc"]


def test_personal_files_are_global(project):
    write(Path.home() / ".claude" / "CLAUDE.md", "- Be brief\n")
    write(Path.home() / ".claude" / "rules" / "a.md", "- Be brief\n")
    assert places("~/.claude") == {"CLAUDE.md": "", "a.md": ""}
    for name in ("copilot-instructions.md", "instructions/deep/b.instructions.md", "session-state/plan.md"):
        write(Path.home() / ".copilot" / name, "- Be brief\n")
    assert places("~/.copilot") == {"copilot-instructions.md": "", "b.instructions.md": ""}


def test_a_nested_file_is_limited_to_its_folder_within_the_project(project):
    (row,) = survey(write(project / "api" / "AGENTS.md", "- Be brief\n")).rows
    assert (row.file.workspace, row.kind, row.file.globs) == (
        str(project),
        "conditional",
        ("api/**",),
    )


def test_includes_are_followed_once_and_never_out_of_the_project(project):
    write(project.parent / "private.md", "- Never tell\n")
    write(project / "docs" / "style.md", "- Use tabs\n@../CLAUDE.md\n")
    write(project / "CLAUDE.md", "@docs/style.md\n\n@../private.md\n\nNot `@quoted.md`\n")
    (project / "AGENTS.md").symlink_to("CLAUDE.md")
    found = survey(".")
    assert found.notes == [
        f"{project / 'CLAUDE.md'} includes {project.parent / 'private.md'}, which was not read."
    ]
    assert [file.path.name for file in found.files] == ["CLAUDE.md", "style.md"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- ok\n- caf\xe9\n", "line 2: byte 0xe9"),
        (b"- fine, so far\n\x00\x01", "not a text file"),
        (b"x" * (MAX_BYTES + 1), "limit of 4 MB"),
        (b"- Use it\n" * (MAX_PASSAGES + 1), "more than 10,000"),
    ],
    ids=["encoding", "binary", "size", "count"],
)
def test_a_bad_file_is_refused_with_its_cause(project, content, message):
    with pytest.raises(InputError, match=message):
        survey(write(project / "CLAUDE.md", content))


def test_a_passage_too_long_for_a_lesson_is_left_as_no_rule():
    (row,) = rows_of("- Use this:\n```\n" + "x\n" * 20_000 + "```\n")
    assert (row.kind, row.passage.fits) == ("other", False)


def test_a_subject_that_sounds_like_reference_material_still_holds_rules():
    assert rules_of("## Background\nTwo people run it.\n## Background jobs\nPass ids.\n") == [
        "Background jobs: Pass ids."
    ]


def test_a_command_among_rules_is_a_rule_and_in_a_list_of_commands_is_not():
    text = (
        "## Testing\n- Run `tox -q` first\n- Never mock time\n- Use fixtures\n## Commands\n- Build: `make`\n"
    )
    assert [row.kind != "other" for row in rows_of(text)] == [True, True, True, False]


def test_a_line_of_examples_goes_with_its_rule():
    assert len(rows_of("## Tags\n\nUse short tags.\n\nExamples: `v1`, `v2`.\n")) == 1


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<claude-mem-context>", "</claude-mem-context>"),
        ("<notes>\n<!-- Auto-generated by a tool -->", "</notes>"),
        ("<!-- BEGIN:framework-rules -->", "<!-- END:framework-rules -->"),
        ("<!-- TOOL:START -->", "<!-- TOOL:END -->"),
    ],
)
def test_a_generated_block_is_skipped(opening, closing):
    text = f"<mine>\n- Never guess\n</mine>\n{opening}\n# Activity\n*No recent activity*\n{closing}\n- Never shout\n"
    assert rules_of(text) == ["Never guess", "Never shout"]


def test_links_to_folders_and_includes_of_any_name_are_followed_or_noted(project):
    write(project / "shared" / "tone.md", "- Never shout\n")
    (project / "shared" / "loop").symlink_to(project)
    (project / ".claude" / "rules").mkdir(parents=True)
    (project / ".claude" / "rules" / "team").symlink_to(project / "shared")
    for name in ("style.txt", "RULES", "package.json", "unrelated.md"):
        write(project / name, "- Never guess\n")
    write(project / "CLAUDE.md", "See @style.txt, @RULES and @package.json.\nAsk @ines about @gone.md.\n")
    found = survey(".")
    assert {file.path.name for file in found.files} == {"CLAUDE.md", "tone.md", "style.txt", "RULES"}
    assert [name in note for name, note in zip(("package.json", "gone.md"), found.notes, strict=True)] == [
        True
    ] * 2


@pytest.mark.parametrize(
    ("front", "is_rule"),
    [
        ("description:\nglobs:\nalwaysApply: false", False),
        ('description: ""', False),
        ("globs: **/*\nalwaysApply: false", True),
        ("description: Releases", True),
    ],
)
def test_a_manual_only_cursor_rule_does_not_become_automatic(project, front, is_rule):
    write(project / ".cursor" / "rules" / "release.mdc", f"---\n{front}\n---\n- Always bump the version\n")
    found = survey(".")
    assert (found.rows[0].kind != "other", not found.notes) == (is_rule, is_rule)
