"""The forms that edit a draft. Each is given a `save` from the controller, which runs in the form's job."""

from collections.abc import Callable

from morrow_tui.domain import Lesson
from morrow_tui.tui.dialogs.prompts import Field, Form

Save = Callable[..., object]


def rule_form(lesson: Lesson, save: Save) -> Form:
    fields = [Field("Rule: what the assistant should do", lesson.rule), Field("When it applies", lesson.when)]
    return Form("Edit the rule", fields, save)


def patterns_form(lesson: Lesson, save: Save) -> Form:
    fields = [
        Field("Files that it is about (ctrl+j adds a line)", "\n".join(lesson.globs), "such as src/**/*.sql"),
        Field("Commands that it is about", "\n".join(lesson.commands), "such as git push"),
    ]
    return Form("Files and commands", fields, lambda *texts: save(*(text.splitlines() for text in texts)))


def prompt_form(text: str, save: Save, *, positive: bool) -> Form:
    """A new prompt if there is no `text`."""
    field = Field(f"A prompt on which the lesson should {'fire' if positive else 'stay quiet'}", text)
    return (
        Form("Edit the example", [field], save) if text else Form("Add an example", [field], save, verb="Add")
    )
