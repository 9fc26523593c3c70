"""Facts in and out as JSON Lines."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, read_records
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import storable
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.facts import offers, saving
from morrow_tui.facts.browsing import list_facts
from morrow_tui.facts.keeping import merge_wordings, reword
from morrow_tui.facts.owners import subject_of
from morrow_tui.runtime import Runtime
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, facts
from morrow_tui.store.fact_hashes import Hashes

_LONGEST_ID = 200


@dataclass
class ImportedFacts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    erased: list[str] = field(default_factory=list)
    """The ids of those left out because they were erased before."""


def import_facts(
    runtime: Runtime,
    path: str | os.PathLike[str],
    *,
    workspace: str = GLOBAL,
    cause: str,
    progress: Progress = no_progress,
) -> ImportedFacts:
    """All or nothing. Ids are kept and nothing is merged, since the file's author has chosen already."""
    workspace, wanted = Scopes(runtime).home_for_new(workspace), dict[str, StoredFact]()
    wordings: dict[str, list[str]] = {}
    for record in read_records(path):
        fact = _fact(record, workspace)
        if wanted.setdefault(fact.id, fact).text != fact.text:
            raise record.error(f"the id {fact.id!r} was used on line {wanted[fact.id].line} already.")
        wordings[fact.id] = _wordings(record)
    with runtime.store.read() as connection:
        fresh = [
            f
            for f in wanted.values()
            if not ((old := facts.get(connection, workspace, f.id)) and old.text == f.text)
        ]
    result = ImportedFacts(unchanged=len(wanted) - len(fresh))
    if not fresh:
        return result
    vectors = saving.embedded(runtime, [fact.text for fact in fresh], progress)
    with saving.writing(runtime) as db:
        hashes, saved = Hashes(db), list[StoredFact]()
        for fact, vector in zip(fresh, vectors, strict=True):
            if hashes.erased(fact.text):
                result.erased.append(fact.id)
            elif (old := facts.get(db, workspace, fact.id)) is None:
                saved.append(saving.insert(db, fact, vector))
                result.added += 1
            elif old.state == "turn":
                raise InputError(f"{fact.id} is the id of a source turn. Give that fact another.")
            else:
                reword(db, old, fact.text, vector)
                facts.update(db, old.number, state="approved", successor=None)
                saved.append(replace(fact, number=old.number))
                result.changed += 1
        for fact in saved:
            if wordings[fact.id]:
                merge_wordings(db, fact, (text for text in wordings[fact.id] if not hashes.erased(text)))
        audit.record(db, "import", cause, detail=f"{result.added} new, {result.changed} changed", kind="fact")
    offers.consider(runtime, saved)
    return result


def export_facts(runtime: Runtime, workspace: str = GLOBAL) -> Iterator[dict[str, object]]:
    """Approved facts only, since importing approves."""
    with runtime.store.read() as connection:
        merged = facts.merged_wordings(connection)
    for fact in reversed(list_facts(runtime, workspace, ["approved"])):
        also = {"wordings": merged[fact.number]} if fact.number in merged else {}
        yield {"id": fact.id, "text": fact.text, "subject": fact.subject, "date": fact.date, **also}


def _fact(record: JsonRecord, workspace: str) -> StoredFact:
    fact_id, text = record.data.get("id"), record.data.get("text")
    fact_id = str(fact_id) if type(fact_id) is int else fact_id
    if (
        not isinstance(fact_id, str)
        or not fact_id.strip()
        or not fact_id.isprintable()
        or len(fact_id) > _LONGEST_ID
    ):
        raise record.error(f"`id` must be a string of 1 to {_LONGEST_ID} printable characters.")
    if not isinstance(text, str):
        raise record.error("`text` must be a string.")
    try:
        text = saving.checked_text(text)
    except InputError as error:
        raise record.error(str(error)) from None
    subject, date = (_optional(record.data.get(key)) for key in ("subject", "date"))
    source = storable(Path(record.source).name)
    return StoredFact(
        fact_id, text, "approved", workspace, subject or subject_of(text), date, source, record.line
    )


def _wordings(record: JsonRecord) -> list[str]:
    given = record.data.get("wordings") or []
    if not isinstance(given, list) or not all(isinstance(text, str) for text in given):
        raise record.error("`wordings` must be a list of strings.")
    try:
        return [*map(saving.checked_text, given)]
    except InputError as error:
        raise record.error(str(error)) from None


def _optional(value: object) -> str:
    return storable(value[:_LONGEST_ID]) if isinstance(value, str) else ""
