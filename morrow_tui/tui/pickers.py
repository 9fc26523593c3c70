"""Choosing a writer, a model to chat with, or a project."""

from collections.abc import Callable, Sequence
from functools import partial

from morrow_tui.common import workspaces
from morrow_tui.common.settings import save_settings
from morrow_tui.domain import BANK
from morrow_tui.models.discovery import ENDPOINTS, ModelChoice, endpoint_models, find_models
from morrow_tui.morrow import Morrow
from morrow_tui.scopes import scope_name
from morrow_tui.tui.dialogs import Choice, Picker
from morrow_tui.tui.jobs import Job
from morrow_tui.tui.shell import Shell

_WRITERS = (
    "A large model turns your correction into a rule, examples and guards. A small one only adds examples, and the "
    "bank needs no model. In a connected assistant, type “morrow: …” and that assistant writes the lesson."
)
_TYPED_WRITER = (
    "It is sent each correction, what that answers and an outline of the project. A hosted model bills you."
)


class ModelPicker(Picker):
    """Gives a model's spec, which may have been typed. A remote server is not contacted until it is chosen."""

    def __init__(
        self,
        title: str,
        morrow: Morrow,
        then: Callable[[str], object],
        current: str = "",
        *,
        for_writing: bool = False,
    ) -> None:
        self._for_writing = for_writing
        find = morrow.teacher.writer_choices if for_writing else lambda: find_models(morrow.settings)
        super().__init__(
            title,
            lambda: self._described(find()),
            then,
            intro=_WRITERS if for_writing else "",
            placeholder="Choose below, or type ollama:NAME, openai:NAME or cli:NAME",
            other=Choice("", "", "use this model", _TYPED_WRITER if for_writing else ""),
            current=current,
            empty="No model was found. Start Ollama, set OPENAI_API_KEY, or type a model's name above.",
        )

    def choose(self, value: str) -> None:
        if value not in ENDPOINTS:
            return super().choose(value)
        self._filter.value = ""
        self.load(lambda: self._described(endpoint_models(value, self.morrow.settings)))

    def _described(self, models: Sequence[ModelChoice]) -> list[Choice]:
        choices = []
        for at, model in enumerate(models):
            where = model.label.removeprefix(f"{model.spec.partition(':')[2]} (")
            is_best = at == 0 and (model.recommended or model.spec == BANK)
            marks = ["★ recommended" * is_best, "hosted" * model.hosted]
            detail = " · ".join(filter(None, [*marks, where if where == model.label else where[:-1]]))
            terms = model.terms(self.morrow.settings) if self._for_writing else ""
            choices.append(Choice(model.spec, model.spec, detail, terms))
        return choices


def with_writer(shell: Shell, then: Callable[[], object]) -> None:
    """Call `then` once there is a writer, which on a first run means asking."""
    if shell.morrow.settings.writer:
        then()
    else:
        choose_writer(shell, then)


def choose_writer(shell: Shell, then: Callable[[], object] = lambda: None) -> None:
    """The cursor starts on the present writer, or else on the best at hand."""
    before = shell.morrow.settings.writer

    def save(spec: str, job: Job) -> None:
        shell.morrow.teacher.choose_writer(spec)
        if before:
            shell.undos.append(lambda: save_settings({"writer": before}))

    def chosen(spec: str) -> None:
        shell.change(partial(save, spec), then=then)

    shell.push_screen(ModelPicker("Who writes your lessons?", shell.morrow, chosen, before, for_writing=True))


def choose_project(shell: Shell) -> None:
    def choices() -> list[Choice]:
        known = [*shell.morrow.catalog.known_workspaces(), shell.project, shell.morrow.scopes.project_of()]
        names = {place: scope_name(place) for place in known if place}
        return [
            Choice("", "global", "lessons that apply everywhere"),
            *(Choice(place, name, "" if name == place else place) for place, name in names.items()),
        ]

    def chosen(workspace: str) -> None:
        shell.workspace = workspaces.normalise(workspace)
        shell.project = shell.workspace or shell.project
        shell.check_store()

    picker = Picker(
        "Go to a project",
        choices,
        chosen,
        intro="A project sees its own lessons and the global ones. What you teach there stays there.",
        placeholder="Choose below, or type a name or a folder",
        other=Choice("", "", "a new project"),
        current=shell.workspace,
    )
    shell.push_screen(picker)
