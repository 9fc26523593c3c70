"""Noticing that a rule is still in a file, where pausing or erasing its lesson cannot reach it."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.text import words_only
from morrow_tui.common.user_files import read_document
from morrow_tui.lessons.catalog import Catalog
from morrow_tui.projects.kept_files import keep_current
from morrow_tui.projects.rulefiles import locations
from morrow_tui.projects.rulefiles.blocks import visible_lines
from morrow_tui.runtime import Runtime
from morrow_tui.store import passages


def still_standing(runtime: Runtime, lesson_id: str) -> list[str]:
    """A warning for each rule file that holds this lesson's words. Ask before erasing it."""
    lesson = Catalog(runtime).get_lesson(lesson_id)
    with runtime.store.read() as connection:
        sources = [source for source in passages.sources(connection) if source.lesson == lesson.id]
    project = Path(lesson.workspace) if os.path.isabs(lesson.workspace) else None
    paths = [Path(source.path) for source in sources] + locations.personal_files()
    paths += locations.files_at(project or Path(os.curdir).absolute())
    wordings = [source.body for source in sources] + [lesson.rule, lesson.correction]
    warnings = [
        f"The lesson's text may stay in a shared file. {problem}" for problem in keep_current(runtime)
    ]
    for path in dict.fromkeys(Path(os.path.realpath(path)) for path in paths):
        try:
            line = _first_line_with(wordings, visible_lines(read_document(path).bare_lines, 0))
        except InputError:
            continue  # No assistant reads it either.
        if line:
            warnings.append(
                f"This rule still stands in {path}, line {line}, so assistants read it from there."
            )
    return warnings


def _first_line_with(wordings: Iterable[str], lines: Sequence[str]) -> int:
    """Counted from 1, or 0. Wrapping, bullets and emphasis make no difference."""
    words = [f" {words_only(line)}" if any(map(str.isalnum, line)) else "" for line in lines]
    text, ends = "".join(words) + " ", list(accumulate(map(len, words)))
    found = [at for wording in wordings if (at := text.find(f" {words_only(wording)} ")) >= 0]
    return bisect_right(ends, found[0]) + 1 if found else 0
