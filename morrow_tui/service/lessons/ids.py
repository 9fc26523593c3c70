"""A pack's ids, which may be taken already in another workspace of the store."""

import re


def id_suffix(workspace: str) -> str:
    """What a pack's id gains when another workspace holds it already."""
    return f"@{workspace or 'global'}"


def bare_id(lesson_id: str, workspace: str) -> str:
    """Without that suffix, which may name a folder where the project used to be."""
    return re.sub(
        r"(?<=.)@(?:global|(?:/|[A-Za-z]:\\).*)\Z", "", lesson_id.removesuffix(id_suffix(workspace))
    )
