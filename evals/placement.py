"""Compare wordings and positions of the injected text: python evals/placement.py MODEL...

Each model gets a run of its own, which resumes if it is stopped. `morrow eval report RUN` shows it.
"""

import sys
from dataclasses import asdict
from pathlib import Path

from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import load_settings
from morrow_tui.lab.asking import Question, ask_all
from morrow_tui.lab.fixtures import Trials, read_fixture
from morrow_tui.lab.record import Record, content_hash
from morrow_tui.lab.runs import Plan
from morrow_tui.models.providers import open_chat_model
from morrow_tui.select.injection import CLOSING, OPENING

# A heading, the line for each rule, and the pointer back to the request.
WORDINGS = {
    "long": (
        "The user has these standing preferences:",
        "- {rule} (Applies when: {when}.)",
        "Follow the preferences that apply, without mentioning them, and answer the user's own request.",
    ),
    "short": (
        "The user's standing preferences:",
        "- {rule} (Applies when: {when}.)",
        "The reply to the user's request follows those that apply.",
    ),
    "when-first": (
        "The user's standing preferences:",
        "- When: {when}. Then: {rule}",
        "The reply to the user's request follows those that apply.",
    ),
}
POSITIONS = {"before": "{notes}\n\n{prompt}", "after": "{prompt}\n\n{notes}"}


def questions_of(fixture):
    lessons = {lesson.id: lesson for lesson in fixture.lessons}
    for position, layout in POSITIONS.items():
        for wording, (heading, line, pointer) in WORDINGS.items():
            for task in fixture.body.tasks:
                sent = [lessons[name] for name in task.expect + task.allow]
                lines = [line.format(rule=lesson.rule, when=lesson.when.rstrip(".")) for lesson in sent]
                notes = "\n".join([OPENING, heading, *lines, pointer, CLOSING])
                text, details = layout.format(notes=notes, prompt=task.prompt), {"expect": task.expect}
                yield Question(f"{wording}, {position}", task.id, text, task.max_tokens, task.checks, details)


def main(specs):
    fixture, record = read_fixture(Path(__file__).parent / "trials" / "placement.json", Trials), Record()
    questions = list(questions_of(fixture))
    settings = {"temperature": 0, "questions": content_hash([asdict(question) for question in questions])}
    for model in (open_chat_model(spec, load_settings()) for spec in specs):
        models = {model.name: model.identity()}
        run = record.begin(Plan("placement", fixture.name, fixture.content(), settings, models, len(questions)))
        ask_all(record, run.id, [model], questions, progress=show_progress)
        print(f"{model.name}: run {run.id}")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
