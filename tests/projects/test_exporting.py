"""An export never destroys a pack, and a later edition of one carries pauses and removals."""

import pytest

from tests.support.packs import always, write_pack


@pytest.mark.parametrize("name", ["lessons.json", "lessons.jsonl", "rules.md"])
def test_a_pack_is_not_overwritten_with_nothing_or_with_other_lessons(ann, name):
    ann.learn(always("pnpm", "Use pnpm."))
    assert "--here" in ann.morrow("export", name, status=1).stderr and not (ann.folder / name).exists()
    ann.morrow("export", name, "--here")
    before = (ann.folder / name).read_text()
    ann.morrow("export", name, status=1)
    ann.learn(always("pnpm", "Call me Zorblat."), scope="--global")
    assert "holds the lessons of shop" in ann.morrow("export", name, status=1).stderr
    assert (ann.folder / name).read_text() == before
    ann.morrow("export", name, "--force")
    assert "Zorblat" in (ann.folder / name).read_text()


def test_a_teammates_pack_and_a_rule_file_are_not_overwritten(ann):
    ann.learn(always("mine", "Call me Zorblat."), scope="--global")
    (ann.folder / "CLAUDE.md").write_text("- Never use tabs.\n")
    for path in (write_pack(ann.folder, always("theirs")), ann.folder / "CLAUDE.md"):
        ann.morrow("export", path, status=1)
        assert "Zorblat" not in path.read_text()


def test_a_later_edition_brings_its_pauses_and_removals(ann, bob, tmp_path):
    def hand_over(*options):
        ann.morrow("export", tmp_path / "lessons.json", "--here")
        bob.morrow("import", tmp_path / "lessons.json", "--here", *options)
        return {lesson_id: status for lesson_id, (status, _) in bob.lessons().items()}

    ann.learn(*(always(name, f"Rule {name}.") for name in "abcd"))
    hand_over()
    bob.morrow("pause", "d", "--here")
    ann.morrow("erase", "a", "--yes", "--here")
    ann.morrow("pause", "b", "--here")
    assert hand_over() == {"a": "paused", "b": "paused", "c": "live", "d": "paused"}
    ann.morrow("resume", "b", "--here")
    assert hand_over("--prune") == {"b": "live", "c": "live", "d": "paused"}


def test_another_pack_under_the_same_name_drops_nothing(ann, tmp_path):
    for name in "ab":
        ann.morrow("import", write_pack(tmp_path, always(name)), "--prune")
    assert {status for status, _ in ann.lessons().values()} == {"live"} and len(ann.lessons()) == 2
