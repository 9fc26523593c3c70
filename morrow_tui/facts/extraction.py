"""Asking a model for the facts in what people said. It only proposes: `support` has the last word."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from morrow_tui.common.text import one_line
from morrow_tui.facts.owners import standing_alone
from morrow_tui.models.chat import ChatModel, Message, without_thoughts

MAX_FACT_CHARACTERS = 300
_INSTRUCTION = (
    "List the lasting facts that the message states, one on each line, as: short sentence | topic\n"
    "Each sentence holds one fact and stands alone. Keep the writer's own words, names and numbers, "
    "and keep whose fact it is. The topic says what kind of fact it is, not its value. "
    "Leave out small talk, questions, wishes and orders. If there is no fact, write: none"
)
# Lines cost a third of the tokens of JSON, and a small model follows samples better than it follows rules.
_SAMPLES = (
    (
        "Phew, long day. I row for Thames Amateurs and my locker is number 82. Any stretching tips?",
        "I row for Thames Amateurs. | rowing club\nMy locker is number 82. | locker number",
    ),
    ("Thanks, that was useful! Can you make it shorter?", "none"),
    (
        "We bought a kiln, the Rohde 60. It fires at 1240 degrees. Osgar, who runs the studio, hates it.",
        "Our kiln is the Rohde 60. | kiln model\nThe Rohde 60 kiln fires at 1240 degrees. | kiln temperature\n"
        "Osgar runs the studio. | studio head",
    ),
    (
        "Funny thing, my uncle's boat is named Tern. He moors it at Hythe.",
        "My uncle's boat is named Tern. | boat name\nMy uncle moors his boat at Hythe. | mooring",
    ),
    ("Ugh, it is pouring outside and I am so tired today.", "none"),
    (
        "Oh, I left Thames Amateurs, I've switched to Vesta. And I don't smoke, by the way.",
        "I row for Vesta. | rowing club\nI don't smoke. | smoking",
    ),
)
_CAPTION = re.compile(r"^[\w-]+(?: [\w-]+){0,2}: (\S)(?=(?:\S* ){4})")
_BULLET = re.compile(r"^\s*(?:[-*•|]|\d+[.)])\s+")


@dataclass(frozen=True)
class ProposedFact:
    text: str
    topic: str


def prompt(said: Sequence[str]) -> list[Message]:
    messages = [{"role": "system", "content": _INSTRUCTION}]
    for sample, answer in _SAMPLES:
        messages += [
            {"role": "user", "content": f"Message: {sample}"},
            {"role": "assistant", "content": answer},
        ]
    return [*messages, {"role": "user", "content": "\n".join(f"Message: {text}" for text in said)}]


def propose(
    model: ChatModel, said: Sequence[str], cancel: threading.Event | None = None
) -> list[ProposedFact] | None:
    """None if the model wrote no whole line, which is not the same as finding no facts."""
    room = 40 + sum(len(text.encode()) for text in said) // 2
    reply = model.complete(prompt(said), max_tokens=room, temperature=0, seed=0, cancel=cancel)
    lines = without_thoughts(reply.text).lstrip().split("\n")[: -1 if reply.cut_off else None]
    if not any(lines):
        return None
    proposals: list[ProposedFact] = []
    for line in lines:
        text, bar, topic = _BULLET.sub("", line).strip(" |").rpartition("|")
        text = standing_alone(
            _CAPTION.sub(lambda start: start[1].upper(), one_line(text)),
            proposals[-1].text if proposals else "",
        )
        if bar and 0 < len(text) <= MAX_FACT_CHARACTERS:
            proposals.append(ProposedFact(text, one_line(topic, 40).casefold()))
    return list(dict.fromkeys(proposals))
