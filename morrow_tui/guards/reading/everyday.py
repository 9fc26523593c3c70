"""Corrections that only borrow a verb of Git's: "don't merge cells"."""

import re

from morrow_tui.guards import knowledge
from morrow_tui.guards.reading.commands import commands_in
from morrow_tui.guards.reading.places import places_in

_BORROWED = knowledge.words(
    r"(?:merg|stash|amend|deploy|squash)~ (?:(?:the|my|our|your|any|an?) )?(?P<thing>[a-z]+)"
)


def is_everyday(text: str) -> bool:
    """The verb has an object, and nothing in the text is about software."""
    things = [found["thing"].lower() for found in _BORROWED.finditer(text)]
    if not things or any(thing in knowledge.word_list("stop") or thing.endswith("ly") for thing in things):
        return False
    words = set(re.findall(r"[a-z]{2,}", text.lower())) - {"deploy", "deploying"}
    return not (
        words & (knowledge.word_list("technical") | knowledge.word_list("versioned"))
        or not all(map(knowledge.is_english, words))
        or commands_in(text)
        or places_in(text)
    )
