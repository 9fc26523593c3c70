"""Compare wordings and positions of the injected text. The choices given are crossed; by default, all are.

Each model gets a run of its own, which resumes if it is stopped. `morrow eval report RUN` shows it.
"""

import argparse
from dataclasses import asdict
from itertools import product

from evals import FIXTURES
from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import load_settings
from morrow_tui.lab.fixtures import Trials, read_fixture
from morrow_tui.lab.questions import LabQuestion, ask_all
from morrow_tui.lab.record import LabRecord, RunPlan, content_hash
from morrow_tui.models.providers import open_chat_model
from morrow_tui.selection.injection import CLOSING, OPENING

POSITIONS = {"before": "{notes}\n\n{prompt}", "after": "{prompt}\n\n{notes}"}
# What stands above and below the rules.
FRAMES = {
    "both": (
        "The user has these standing preferences:\n{lines}\n"
        "Follow the preferences that apply, without mentioning them, and answer the user's own request."
    ),
    "above": "Follow these rules from the user where they apply:\n{lines}",
    "below": "{lines}\nThese are the user's standing preferences, followed only where they apply and without mention.",
}
LINES = {
    "trailing": "- {rule} (Applies when: {when}.)",
    "labelled": "- When: {when}. Rule: {rule}",
    "clause": "- When {clause}: {rule}",
}


def line_of(lesson, template):
    when = lesson.when.rstrip(".")
    return template.format(rule=lesson.rule, when=when, clause=when[0].lower() + when[1:])


def questions_of(fixture, variants):
    lessons = {lesson.id: lesson for lesson in fixture.lessons}
    for (position, frame, line), task in product(variants, fixture.body.tasks):
        lines = [line_of(lessons[name], LINES[line]) for name in task.expect + task.allow]
        notes = "\n".join([OPENING, FRAMES[frame].format(lines="\n".join(lines)), CLOSING])
        text = POSITIONS[position].format(notes=notes, prompt=task.prompt)
        details = {"prompt": task.prompt, "expect": task.expect}
        yield LabQuestion(
            f"{position}, {frame}, {line}", task.id, text, task.max_tokens, task.checks, details
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    for flag, choices in (("--position", POSITIONS), ("--frame", FRAMES), ("--line", LINES)):
        parser.add_argument(flag, nargs="+", choices=choices, default=list(choices))
    options = parser.parse_args()
    fixture, record = read_fixture(FIXTURES / "trials" / "placement.json", Trials), LabRecord()
    questions = list(questions_of(fixture, product(options.position, options.frame, options.line)))
    settings = {"temperature": 0, "questions": content_hash([asdict(question) for question in questions])}
    for model in (open_chat_model(spec, load_settings()) for spec in options.models):
        models = {model.name: model.identity()}
        run = record.begin(
            RunPlan("placement", fixture.name, fixture.content(), settings, models, len(questions))
        )
        ask_all(record, run.id, [model], questions, progress=show_progress)
        print(f"{model.name}: run {run.id}")


if __name__ == "__main__":
    main()
