"""The one place that cuts text into sentences."""

import re

# `(?<!\s)` tries a run of spaces once, and not again from each of them.
_END = re.compile(r"""(?<=[.!?])(?P<closing>["”)]?)[ \t]++|(?<=[。！？])|(?<!\s)\s*\n\s*""")
_ABBREVIATION = re.compile(r"\b(?:Dr|Mr|Mrs|Ms|Prof|St|No|vs|e\.g|i\.e|(?<!['’\w-])[A-Z])\.\Z")
_ITEM_NUMBER = re.compile(r"\b\d\.\Z")


def sentences(text: str, *, casual: bool = False) -> list[str]:
    """`casual` is for what is typed to an assistant, where a sentence need not begin with a capital."""
    return [text[start:end] for start, end in sentence_spans(text, casual=casual)]


def sentence_spans(text: str, *, casual: bool = False) -> list[tuple[int, int]]:
    """Where each starts and ends, without the space around it."""
    cuts = [found.end() for found in _END.finditer(text) if _ends_a_sentence(found, casual)]
    spans = []
    for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
        piece = text[start:end]
        if piece.strip():
            spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def _ends_a_sentence(found: re.Match[str], casual: bool) -> bool:
    before = found.string[max(found.start() - 8, 0) : found.start()]
    after = found.string[found.end() : found.end() + 1]
    if found["closing"] is None or after in ("\n", "\r"):
        return True
    if _ABBREVIATION.search(before):
        return False
    if casual:
        return not _ITEM_NUMBER.search(before)
    return not (found["closing"] or "a" <= after <= "z")
