"""Choosing a language model."""

from collections.abc import Callable, Sequence

from morrow_tui.models.discovery import ENDPOINTS, ModelChoice, endpoint_models, find_models
from morrow_tui.morrow import Morrow
from morrow_tui.tui.dialogs.picker import Choice, Picker
from morrow_tui.tui.shell import Shell

_SPECS = "Or type ollama:NAME, openai:NAME or cli:NAME"


def model_picker(morrow: Morrow, title: str, current: str = "") -> Picker:
    """Answers a model's spec, which may have been typed and so be unknown."""
    return _picker(title, "", lambda: find_models(morrow.settings), current)


def with_writer(shell: Shell, then: Callable[[], object]) -> None:
    """Call `then` once there is a writer, which on a first run means asking."""
    if shell.overview.settings.writer:
        then()
    else:
        choose_writer(shell, then)


def choose_writer(shell: Shell, then: Callable[[], object] = lambda: None) -> None:
    """Ask who writes the examples, save the answer, and only then call `then`."""
    morrow = shell.morrow

    def saved(_: None) -> None:
        shell.check_store()
        then()

    def chosen(spec: str | None) -> None:
        if spec:
            shell.jobs.run(lambda job: morrow.teacher.choose_writer(spec), saved)

    intro = (
        "A lesson learns when to fire from example prompts. A frontier model writes the best ones, "
        "and the built-in bank needs no model. A hosted writer is sent your corrections."
    )
    # The cursor starts on the bank, so that a hasty Enter sends nothing off the machine.
    current = shell.overview.settings.writer or "bank"
    shell.push_screen(
        _picker("Who writes the examples?", intro, lambda: morrow.teacher.writer_choices(), current),
        chosen,
    )


def _picker(title: str, intro: str, find: Callable[[], Sequence[ModelChoice]], current: str) -> Picker:
    return _ModelPicker(
        title,
        lambda: _choices(find()),
        intro=intro,
        placeholder=_SPECS,
        other="use this model",
        current=current,
        empty="No model was found. Start Ollama, set OPENAI_API_KEY, or type a model's name above.",
    )


def _choices(models: Sequence[ModelChoice]) -> list[Choice]:
    return [Choice(model.spec, model.spec, _described(model)) for model in models]


class _ModelPicker(Picker):
    """Choosing a remote server lists its models. Until then it is not contacted."""

    def answer(self, value: str | None) -> None:
        if value is None or value not in ENDPOINTS:
            return super().answer(value)
        self._filter.value = ""
        self.jobs.run(lambda job: _choices(endpoint_models(value, self.morrow.settings)), self._loaded)


def _described(model: ModelChoice) -> str:
    where = model.label.removeprefix(f"{model.spec.partition(':')[2]} (")
    where = where if where == model.label else where.removesuffix(")")
    marks = ["★ recommended" if model.recommended else "", "hosted" if model.hosted else "", where]
    return " · ".join(filter(None, marks))
