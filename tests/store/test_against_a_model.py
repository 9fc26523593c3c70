"""Random steps by two processes' worth of state, checked against a dictionary."""

import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from morrow_tui.domain import Example
from morrow_tui.morrow import Morrow
from tests.support.commands import files_holding
from tests.support.packs import EXAMPLES

CAUSE = {"cause": "test"}
FEEDBACK = ["Tune my ukulele", "Why are flamingos pink?", "Book a dentist"]


@dataclass
class Expected:
    secret: str
    """A word that only this lesson holds."""
    always: bool
    pending_rule: str
    rule: str = ""
    revision: int = 0
    paused: bool = False
    pins: dict = field(default_factory=dict)


def holding(condition):
    """A step on any one lesson that meets the condition."""

    def decorate(step):
        def ids(machine):
            return [lesson_id for lesson_id, lesson in machine.model.items() if condition(lesson)]

        def on_one(machine, data):
            lesson_id = data.draw(st.sampled_from(ids(machine)))
            step(machine, lesson_id, machine.model[lesson_id], data)

        on_one.__name__ = step.__name__
        return precondition(ids)(rule(data=st.data())(on_one))

    return decorate


class Lessons(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.writer, self.reader = (Morrow(Path(self.folder.name) / "db") for _ in range(2))
        self.model, self.numbers, self.erasures = {}, count(), 0

    def teardown(self):
        with self.folder, closing(self.writer), closing(self.reader):
            assert not self.reader.store.integrity_problems()

    @initialize()
    def start(self):
        self.teach("greeting", approve=True)

    @precondition(lambda self: len(self.model) < 3)
    @rule(topic=st.sampled_from(["pnpm", "grams", None]), approve=st.booleans())
    def teach(self, topic, approve):
        secret = f"zorp{next(self.numbers)}x"
        sides = [
            (EXAMPLES[topic][key][:6], key == "positives") for key in ("positives", "negatives") if topic
        ]
        examples = [Example(text, positive) for texts, positive in sides for text in texts]
        draft = self.writer.drafts.create_draft(
            f"say {secret}", origin="test", always=not topic, examples=examples, written=True
        )
        self.model[draft.id] = Expected(secret, not topic, draft.lesson.rule)
        if approve:
            self.put_live(draft.id, self.model[draft.id])

    def put_live(self, lesson_id, lesson):
        assert self.writer.approver.approve([lesson_id], force=True, **CAUSE)[0].passed
        lesson.rule, lesson.pending_rule, lesson.revision = lesson.pending_rule, "", lesson.revision + 1

    @holding(lambda lesson: lesson.pending_rule)
    def approve(self, lesson_id, lesson, data):
        self.put_live(lesson_id, lesson)

    @holding(lambda lesson: True)
    def edit(self, lesson_id, lesson, data):
        lesson.pending_rule = f"Say {lesson.secret} {next(self.numbers)} times."
        self.writer.drafts.open_for_editing(lesson_id, origin="test")
        self.writer.drafts.set_wording(lesson_id, lesson.pending_rule, "")

    @holding(lambda lesson: lesson.revision)
    def pause_or_resume(self, lesson_id, lesson, data):
        lesson.paused = not lesson.paused
        self.writer.catalog.set_paused(lesson_id, lesson.paused, **CAUSE)

    @holding(lambda lesson: lesson.revision and not lesson.always)
    def give_feedback(self, lesson_id, lesson, data):
        prompt, fire = data.draw(st.sampled_from(FEEDBACK)), data.draw(st.booleans())
        assert self.writer.approver.give_feedback(lesson_id, prompt, should_fire=fire, **CAUSE).passed
        lesson.pins[prompt], lesson.revision = fire, lesson.revision + 1

    @holding(lambda lesson: True)
    def erase(self, lesson_id, lesson, data):
        assert self.writer.eraser.erase(lesson_id, **CAUSE).scrubbed
        assert not files_holding(Path(self.folder.name), self.model.pop(lesson_id).secret)
        self.erasures += 1

    @invariant()
    def the_store_matches(self):
        assert {e.id: (e.status, e.rule, e.revision) for e in self.reader.catalog.list_lessons()} == {
            i: (
                "paused" if e.paused else "live" if e.revision else "draft",
                e.rule or e.pending_rule,
                e.revision,
            )
            for i, e in self.model.items()
        }
        drafts = {draft.id: draft.lesson.rule for draft in self.reader.catalog.list_drafts()}
        assert drafts == {i: e.pending_rule for i, e in self.model.items() if e.pending_rule}
        assert sum(event.action == "erase" for event in self.reader.catalog.audit_events()) == self.erasures

    @invariant()
    def only_live_lessons_score_and_every_pin_holds(self):
        live = {i: lesson for i, lesson in self.model.items() if lesson.revision and not lesson.paused}
        for prompt in FEEDBACK:
            found = self.reader.selector.select(prompt)
            assert set(found.scores) == set(live)
            for lesson_id, lesson in live.items():
                if lesson.always or prompt in lesson.pins:
                    assert (lesson_id in found.selected) == (lesson.always or lesson.pins[prompt])


TestLessons = Lessons.TestCase
TestLessons.settings = settings(
    max_examples=6, stateful_step_count=16, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
