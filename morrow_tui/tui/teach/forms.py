"""The forms that edit a draft. Each saves through the controller, in the form's own job."""

from collections.abc import Callable
from dataclasses import replace

from morrow_tui.domain import Example, GuardExample, Lesson, reminding_on
from morrow_tui.guards.cases import example_text
from morrow_tui.guards.describing import guard_line
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.dialogs.prompts import Field, Form
from morrow_tui.tui.shell import Shell
from morrow_tui.tui.teach.controller import TeachController

Save = Callable[..., object]


def rule_form(lesson: Lesson, save: Save) -> Form:
    fields = [Field("Rule: what the assistant should do", lesson.rule), Field("When it applies", lesson.when)]
    return Form("Edit the rule", fields, save)


def patterns_form(lesson: Lesson, save: Save) -> Form:
    fields = [
        Field(
            "Files that it is about (ctrl+j adds a line)",
            "\n".join(reminding_on(lesson.guards, "write")),
            "such as src/**/*.sql",
        ),
        Field(
            "Commands that it is about", "\n".join(reminding_on(lesson.guards, "command")), "such as git push"
        ),
    ]
    return Form("Files and commands", fields, lambda *texts: save(*(text.splitlines() for text in texts)))


def example_form(controller: TeachController, old: Example | GuardExample) -> Form:
    save = controller.saver(controller.replace_example)
    if isinstance(old, Example):

        def reword(text: str) -> None:
            if text != old.text:
                save(old, replace(old, text=text, source="user"))

        return Form("Edit the example", [_prompt_field(old.text, positive=old.positive)], reword)
    shown = f"$ {old.text}" if old.kind == "command" else example_text(old)

    def retype(text: str) -> None:
        if text != shown:
            save(old, replace(_call(text, None, positive=old.positive), hold=old.hold))

    return Form("Edit the call", [_call_field(shown, positive=old.positive)], retype)


def new_example_form(
    controller: TeachController,
    lesson: Lesson,
    then: Callable[[Example | GuardExample], object],
    *,
    is_call: bool,
    positive: bool,
) -> Form:
    save = controller.saver(controller.add_example)

    def add(text: str) -> Example | GuardExample:
        as_call = is_call or text.startswith("$ ")
        example = _call(text, lesson, positive=positive) if as_call else Example(text.strip(), positive)
        save(example)
        return example

    field = (_call_field if is_call else _prompt_field)("", positive=positive)
    return Form("Add a call" if is_call else "Add an example", [field], add, verb="Add", then=then)


def choose_guard_to_drop(shell: Shell, controller: TeachController, lesson: Lesson) -> None:

    def chosen(at: str | None) -> None:
        if at:
            controller.edit(shell.morrow.guard_editor.drop_guard, lesson.guards[int(at)])

    choices = [Choice(str(at), guard_line(guard)) for at, guard in enumerate(lesson.guards)]
    shell.push_screen(Picker("Drop which guard?", lambda: choices, shares=(1, 0)), chosen)


def _call(text: str, lesson: Lesson | None, *, positive: bool) -> GuardExample:
    from morrow_tui.guards.cases import typed_example

    return typed_example(text, positive=positive, lesson=lesson)


def _call_field(text: str, *, positive: bool) -> Field:
    hint = "a command, a path, `edit PATH: TEXT` or `reply: TEXT`"
    return Field(f"What it should {'stop' if positive else 'let through'}", text, hint)


def _prompt_field(text: str, *, positive: bool) -> Field:
    label = f"A prompt on which the lesson should {'fire' if positive else 'stay quiet'}"
    return Field(label, text, "a prompt, or `$ COMMAND` for a call")
