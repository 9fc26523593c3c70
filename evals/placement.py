"""Compare wordings and positions of the injected text.

Each model gets a run of its own, which resumes if it is stopped. `morrow eval report RUN` shows it.
"""

import argparse
from dataclasses import asdict
from itertools import product
from pathlib import Path

from morrow_tui.cli.shared import show_progress
from morrow_tui.common.settings import load_settings
from morrow_tui.lab.asking import Question, ask_all
from morrow_tui.lab.fixtures import Trials, read_fixture
from morrow_tui.lab.record import Record, content_hash
from morrow_tui.lab.runs import Plan
from morrow_tui.models.providers import open_chat_model
from morrow_tui.select.injection import CLOSING, OPENING

# Three choices, crossed. A frame is what stands above and below the rules.
FRAMES = {
    "pointer": (
        "The user has these standing preferences:\n{lines}\n"
        "Follow the preferences that apply, without mentioning them, and answer the user's own request."
    ),
    "bare": "Follow these rules from the user where they apply:\n{lines}",
}
LINES = {"rule first": "- {rule} (Applies when: {when}.)", "when first": "- When: {when}. Rule: {rule}"}
POSITIONS = {"before": "{notes}\n\n{prompt}", "after": "{prompt}\n\n{notes}"}


def variants(one_at_a_time):
    crossed = list(product(POSITIONS, FRAMES, LINES))
    return [v for v in crossed if not one_at_a_time or len(set(v) - set(crossed[0])) <= 1]


def questions_of(fixture, chosen):
    lessons = {lesson.id: lesson for lesson in fixture.lessons}
    for (position, frame, line), task in product(chosen, fixture.body.tasks):
        sent = [lessons[name] for name in task.expect + task.allow]
        lines = [LINES[line].format(rule=lesson.rule, when=lesson.when.rstrip(".")) for lesson in sent]
        notes = "\n".join([OPENING, FRAMES[frame].format(lines="\n".join(lines)), CLOSING])
        text, details = POSITIONS[position].format(notes=notes, prompt=task.prompt), {"expect": task.expect}
        yield Question(f"{position}, {frame}, {line}", task.id, text, task.max_tokens, task.checks, details)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument(
        "--one-at-a-time", action="store_true", help="change one choice at once: half the trials"
    )
    options = parser.parse_args()
    fixture, record = read_fixture(Path(__file__).parent / "trials" / "placement.json", Trials), Record()
    questions = list(questions_of(fixture, variants(options.one_at_a_time)))
    settings = {"temperature": 0, "questions": content_hash([asdict(question) for question in questions])}
    for model in (open_chat_model(spec, load_settings()) for spec in options.models):
        models = {model.name: model.identity()}
        run = record.begin(
            Plan("placement", fixture.name, fixture.content(), settings, models, len(questions))
        )
        ask_all(record, run.id, [model], questions, progress=show_progress)
        print(f"{model.name}: run {run.id}")


if __name__ == "__main__":
    main()
