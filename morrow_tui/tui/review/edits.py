"""The keys that edit a sheet. Each edit is saved at once, in a draft, and can be undone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from textual.content import Content

from morrow_tui.domain import Example, GuardExample, Lesson, reminding_on
from morrow_tui.guards.cases import example_line, typed_example
from morrow_tui.guards.describing import guard_line
from morrow_tui.lessons.sheets import AnyExample, LessonSheet
from morrow_tui.tui.acts import edit_wording, editor
from morrow_tui.tui.desk import Desk
from morrow_tui.tui.dialogs import Choice, Field, Form, Picker
from morrow_tui.tui.keys import Key, Verb
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.text import GOOD, line

_CALLS = "a command, a path, `edit PATH: TEXT` or `reply: TEXT`"


def editing_verbs(shell: Shell, desk: Desk, sheet: LessonSheet, example: AnyExample | None) -> Iterator[Verb]:
    morrow, lesson, draft = shell.morrow, sheet.lesson, sheet.draft

    def edit(change: Callable[..., object], *arguments: object) -> Callable[[], None]:
        return partial(_edit, shell, lesson.id, change, *arguments)

    is_unwritten = bool(draft and not draft.written)
    is_refused = bool(draft and sheet.report and not sheet.report.passed)
    if is_unwritten:
        yield Key.WRITE.does(partial(desk.write, lesson.id))
    if is_refused and sheet.report and sheet.report.misplaced:
        yield Key.DROP_WRONG.does(edit(morrow.drafts.drop_misplaced))
    if example:
        # One from the log is only listed. Flipping it makes it an example, and a prompt is then pinned.
        own = example if example in (*lesson.examples, *lesson.guard_examples) else None
        flipped = replace(example, positive=not example.positive)
        if isinstance(flipped, Example) and not own:
            flipped = replace(flipped, pinned=True)
        yield Key.FLIP.does(edit(morrow.sheets.edit, own, flipped))
        if own:
            yield Key.DROP.does(edit(morrow.sheets.edit, own, None))
            yield Key.OPEN.does(partial(_reword, shell, lesson, own), "")
        if isinstance(example, Example):
            yield Key.PIN.does(
                edit(morrow.sheets.edit, own, replace(example, pinned=not example.pinned, held_out=False))
            )
    yield Key.EDIT.does(partial(edit_wording, shell, lesson.id))
    is_call = isinstance(example, GuardExample) or not (example or lesson.has_head or not lesson.guards)
    yield Key.SHOULD.does(
        partial(_add, shell, lesson, is_call=is_call or lesson.always, positive=True), "add"
    )
    yield Key.SHOULD_NOT.does(
        partial(_add, shell, lesson, is_call=is_call or lesson.always, positive=False), "add"
    )
    if not (lesson.always or is_unwritten):
        yield Key.WRITE.does(partial(desk.write, lesson.id, more=True), "write more" if is_refused else "")
    yield Key.ALWAYS.does(partial(_switch_always, shell, desk, lesson), "always on" if is_refused else "")
    if not lesson.always:
        yield Key.WIDER.does(edit(morrow.triggers.widen), None if lesson.topics else "")
    if lesson.always or lesson.topics:
        yield Key.NARROWER.does(edit(morrow.triggers.narrow), None if lesson.topics else "")
    yield Key.TOPICS.does(lambda: shell.push_screen(TopicPicker(shell, lesson)))
    yield Verb("Set the files and commands that bring the rule up", partial(_set_patterns, shell, lesson))
    if lesson.guards:
        yield Verb("Drop one of its guards", partial(_drop_guard, shell, lesson))


class TopicPicker(Picker):
    """Enter takes a topic or leaves it, at once, and the list stays open."""

    def __init__(self, shell: Shell, lesson: Lesson) -> None:
        self._lesson, self._taken = lesson, list[str]()
        super().__init__("What should it fire on?", self._topics, self.choose)

    def label_of(self, choice: Choice) -> Content:
        return (
            line(f"[x] {choice.label}", f"bold {GOOD}")
            if choice.value in self._taken
            else line(f"[ ] {choice.label}")
        )

    def choose(self, value: str) -> None:
        kept = [other for other in self._taken if other != value]
        self._taken = kept if value in self._taken else [*kept, value]
        self._table.refresh()
        _edit(self.shell, self._lesson.id, self.morrow.triggers.choose, self._taken)

    def _topics(self) -> Sequence[Choice]:
        found = self.morrow.triggers.choices(self._lesson)
        self._taken = [choice.id for choice in found if choice.chosen]
        return [Choice(choice.id, choice.label) for choice in found]


def _edit(
    shell: Shell,
    lesson_id: str,
    change: Callable[..., object],
    *arguments: object,
    then: Callable[[], object] = lambda: None,
) -> None:
    shell.change(lambda job: editor(shell, lesson_id, change)(*arguments)._replace(sheet=""), then=then)


def _switch_always(shell: Shell, desk: Desk, lesson: Lesson) -> None:
    def write_if_needed() -> None:
        if lesson.always and not lesson.examples:
            desk.write(lesson.id, conditional=True)

    _edit(shell, lesson.id, shell.morrow.drafts.set_always, not lesson.always, then=write_if_needed)


def _field(text: str, *, is_call: bool, positive: bool) -> Field:
    if is_call:
        return Field(f"What it should {'stop' if positive else 'let through'}", text, _CALLS)
    label = f"A prompt on which the lesson should {'fire' if positive else 'stay quiet'}"
    return Field(label, text, "a prompt, or `$ COMMAND` for a call")


def _add(shell: Shell, lesson: Lesson, *, is_call: bool, positive: bool) -> None:
    def save(text: str) -> object:
        new: AnyExample = Example(text.strip(), positive)
        if is_call or text.startswith("$ "):
            new = typed_example(text, positive=positive, lesson=lesson)
        return editor(shell, lesson.id, shell.morrow.sheets.edit)(None, new)

    shell.push_screen(
        Form("Add an example", [_field("", is_call=is_call, positive=positive)], save, verb="add")
    )


def _reword(shell: Shell, lesson: Lesson, old: AnyExample) -> None:
    shown = old.text if isinstance(old, Example) else example_line(old)

    def save(text: str) -> object:
        if text == shown:
            return None
        new: AnyExample = replace(old, text=text, source="user")
        if isinstance(old, GuardExample):
            new = replace(typed_example(text, positive=old.positive), hold=old.hold, before=old.before)
        return editor(shell, lesson.id, shell.morrow.sheets.edit)(old, new)

    field = _field(shown, is_call=isinstance(old, GuardExample), positive=old.positive)
    shell.push_screen(Form("Edit the example", [field], save))


def _set_patterns(shell: Shell, lesson: Lesson) -> None:
    files, commands = ("\n".join(reminding_on(lesson.guards, kind)) for kind in ("write", "command"))
    fields = [
        Field("Files that it is about (ctrl+j adds a line)", files, "such as src/**/*.sql"),
        Field("Commands that it is about", commands, "such as git push"),
    ]
    save = editor(shell, lesson.id, shell.morrow.drafts.set_patterns)
    shell.push_screen(Form("Files and commands", fields, lambda *texts: save(*map(str.splitlines, texts))))


def _drop_guard(shell: Shell, lesson: Lesson) -> None:
    def chosen(at: str) -> None:
        _edit(shell, lesson.id, shell.morrow.guard_editor.drop_guard, lesson.guards[int(at)])

    choices = [Choice(str(at), guard_line(guard)) for at, guard in enumerate(lesson.guards)]
    shell.push_screen(Picker("Drop which guard?", choices, chosen))
