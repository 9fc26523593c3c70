"""The ways of keeping a notebook: copying, distilling facts, and rewriting it as a trained Scribe does."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from morrow_tui.common.progress import Progress
from morrow_tui.common.settings import Settings
from morrow_tui.lab.notebook.worlds import Episode
from morrow_tui.language.sentences import sentences
from morrow_tui.models.chat import ChatModel, Message
from morrow_tui.models.providers import open_chat_model
from morrow_tui.morrow import Morrow
from morrow_tui.transcripts import Turn

_TASK = "Rewrite the notebook. Keep only the user's own current facts, in {budget} characters."
_FACTS_READ = 200


def request(notebook: str, chat: Sequence[str], budget: int) -> list[Message]:
    """Short, since training pays for every token of it."""
    said = "\n".join(chat)
    return [
        {"role": "system", "content": _TASK.format(budget=budget)},
        {"role": "user", "content": f"Notebook:\n{notebook}\nChat:\n{said}"},
    ]


def within(reply: str, budget: int) -> str:
    """The notebook that a reply leaves: what overflows is lost, with the line or word that it cuts."""
    text = reply.strip()
    if len(text) <= budget:
        return text
    head = text[: budget + 1]
    return (head.rpartition("\n")[0] or head.rpartition(" ")[0] or head[:budget]).rstrip()


def rewritten(model: ChatModel, chats: Iterable[Sequence[str]], budget: int) -> Iterator[str]:
    """The notebook after each chat."""
    notebook = ""
    for chat in chats:
        asked = request(notebook, chat, budget)
        # A digit is a token of its own, so a notebook of numbers may need one for every two characters.
        reply = model.complete(asked, max_tokens=budget // 2 + 1, temperature=0)
        notebook = within(reply.text, budget)
        yield notebook


def as_chats(statements: Iterable[str], budget: int) -> Iterator[list[str]]:
    """Statements in their order, in chats of about the length that a Scribe is trained on."""
    chat: list[str] = []
    for statement in statements:
        if chat and sum(map(len, chat)) + len(statement) > budget:
            yield chat
            chat = []
        chat.append(statement)
    if chat:
        yield chat


def distilled(episode: Episode, model: ChatModel, settings: Settings, budget: int) -> list[str]:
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
            morrow.memory.distil_turns(turns, model, source=episode.name, cause="lab")
            notebooks.append(morrow.memory.notebook(budget=budget))
    return notebooks


def rewritten_from_facts(morrow: Morrow, workspace: str, spec: str, progress: Progress) -> str:
    """A trained Scribe reads the current facts, oldest first. Nothing is kept, so an erasure leaves no trace."""
    model, budget = open_chat_model(spec, morrow.settings), morrow.settings.notebook_budget
    current = [fact for fact in morrow.memory.facts(workspace, limit=_FACTS_READ) if not fact.successor]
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
