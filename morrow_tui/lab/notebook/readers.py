"""The Readers, who answer from a notebook alone: a language model, or a look-up that needs none."""

from morrow_tui.facts.words import sentences, terms

READING = "My notebook:\n{notebook}\n\nUsing only my notebook, answer in a few words: {question}"
ANSWER_TOKENS = 20
LOOK_UP = "look-up"
_ANSWER_WORDS = 16


def look_up(notebook: str, question: str) -> str:
    """The sentence that shares most words with the question. Of equals, the one with fewest others."""
    asked = set(terms(question, asking=True))
    found = [(sentence, set(terms(sentence))) for sentence in sentences(notebook)]
    best, words = max(found, key=lambda pair: (len(pair[1] & asked), -len(pair[1])), default=("", set()))
    # An answer is short, so that one endless sentence cannot answer everything.
    return " ".join(best.split()[:_ANSWER_WORDS]) if words & asked else ""
