"""The ways of keeping a notebook. Each returns the notebook as it stood after every chat."""

import tempfile
import threading
from contextlib import closing
from pathlib import Path

from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Settings
from morrow_tui.facts.browsing import list_facts, notebook
from morrow_tui.facts.distilling import distil_turns
from morrow_tui.facts.words import sentences
from morrow_tui.lab.notebook.rewriting import as_chats, rewritten
from morrow_tui.lab.notebook.worlds import Episode
from morrow_tui.models.chat import ChatModel
from morrow_tui.models.providers import open_chat_model
from morrow_tui.morrow import Morrow
from morrow_tui.transcripts import Turn

_FACTS_READ = 200


def distilled(
    episode: Episode, model: ChatModel, settings: Settings, budget: int, cancel: threading.Event | None
) -> list[str]:
    """Morrow's own, on a store that is thrown away."""
    notebooks = []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Morrow(Path(folder, "notebook.db"), settings=settings)) as morrow,
    ):
        for number, chat in enumerate(episode.chats, 1):
            turns = [
                Turn(f"chat {number}", "user", "user", text, line=line) for line, text in enumerate(chat, 1)
            ]
            distil_turns(morrow, turns, model, source=episode.name, cause="lab", cancel=cancel)
            notebooks.append(notebook(morrow, budget=budget))
    return notebooks


def rewritten_from_facts(morrow: Morrow, workspace: str, spec: str, progress: Progress) -> str:
    """A trained Scribe reads the current facts, oldest first. Nothing is kept, so an erasure leaves no trace."""
    model, budget = open_chat_model(spec, morrow.settings), morrow.settings.notebook_budget
    current = [fact for fact in list_facts(morrow, workspace, limit=_FACTS_READ) if not fact.successor]
    chats = list(as_chats((fact.text for fact in sorted(current, key=lambda fact: fact.number)), budget))
    kept = [""]
    for state in rewritten(model, chats, budget):
        progress("Writing the notebook", len(kept), len(chats))
        kept.append(state)
    return kept[-1]


def copy_everything(episode: Episode, budget: int) -> list[str]:
    """All that the user said, less the oldest sentences once the budget is full."""
    notebooks, kept = [], list[str]()
    for chat in episode.chats:
        kept += [sentence for message in chat for sentence in sentences(message)]
        while len("\n".join(kept)) > budget:
            del kept[0]
        notebooks.append("\n".join(kept))
    return notebooks
