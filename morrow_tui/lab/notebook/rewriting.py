"""A Scribe that rewrites the whole notebook after each chat, as a trained one does."""

import threading
from collections.abc import Iterable, Iterator, Sequence

from morrow_tui.common.progress import stop_if_cancelled
from morrow_tui.models.chat import ChatModel, Message

_TASK = "Rewrite the notebook. Keep only the user's own current facts, in {budget} characters."


def request(notebook: str, chat: Sequence[str], budget: int) -> list[Message]:
    """Short, since training pays for every token of it."""
    said = "\n".join(chat)
    return [
        {"role": "system", "content": _TASK.format(budget=budget)},
        {"role": "user", "content": f"Notebook:\n{notebook}\nChat:\n{said}"},
    ]


def reply_tokens(budget: int) -> int:
    """Enough to fill the notebook: its short lines hold about 3.5 characters a token."""
    return int(budget / 3.5) + 1


def within(reply: str, budget: int) -> str:
    """The notebook that a reply leaves: what overflows is lost, with the line or word that it cuts."""
    text = reply.strip()
    if len(text) <= budget:
        return text
    head = text[: budget + 1]
    return (head.rpartition("\n")[0] or head.rpartition(" ")[0] or head[:budget]).rstrip()


def rewritten(
    model: ChatModel, chats: Iterable[Sequence[str]], budget: int, cancel: threading.Event | None = None
) -> Iterator[str]:
    """The notebook after each chat."""
    notebook = ""
    for chat in chats:
        stop_if_cancelled(cancel)
        asked = request(notebook, chat, budget)
        reply = model.complete(asked, max_tokens=reply_tokens(budget), temperature=0, cancel=cancel)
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
