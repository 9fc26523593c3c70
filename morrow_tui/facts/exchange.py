"""Facts in and out as JSON Lines."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from morrow_tui.common.errors import InputError
from morrow_tui.common.files import JsonRecord, read_records
from morrow_tui.common.progress import Progress, no_progress
from morrow_tui.common.text import storable
from morrow_tui.domain import GLOBAL, StoredFact
from morrow_tui.facts.dates import read_date
from morrow_tui.facts.ledger import Ledger, checked_text, merge_wordings, redate, reword
from morrow_tui.facts.owners import subject_of
from morrow_tui.facts.shelves import in_sight, insert
from morrow_tui.scopes import Scopes
from morrow_tui.store import audit, facts
from morrow_tui.store.hashes import Hashes
from morrow_tui.store.transactions import StoreWriter

_LONGEST_ID = 200


@dataclass
class ImportedFacts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    erased: list[str] = field(default_factory=list)
    """The ids of those left out because they were erased before."""


class FactExchange(Ledger):
    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        workspace: str = GLOBAL,
        cause: str,
        progress: Progress = no_progress,
    ) -> ImportedFacts:
        """All or nothing. Ids are kept and nothing is merged or replaced: recall goes by the dates."""
        workspace, wanted = Scopes(self._runtime).home_for_new(workspace), dict[str, StoredFact]()
        wordings: dict[str, list[str]] = {}
        heirs: dict[str, str] = {}
        for record in read_records(path):
            try:
                line = [(_fact(one, workspace), _wordings(one)) for one in [record, *_history(record)[::-1]]]
            except InputError as error:
                raise record.error(str(error)) from None
            heirs |= {earlier.id: heir.id for (heir, _), (earlier, _) in pairwise(line)}
            for fact, said in line:
                first = wanted.get(fact.id)
                if first and (_is_news(fact, first) or fact.id in heirs):
                    raise record.error(f"the id {fact.id!r} was used on line {first.line} already.")
                wanted.setdefault(fact.id, fact)
                wordings[fact.id] = said
        with self._runtime.store.read() as connection:
            known = {fact_id: facts.get(connection, workspace, fact_id) for fact_id in wanted}
        # A file's history never changes a fact that is here already.
        fresh = [
            f for f in wanted.values() if not known[f.id] or (f.id not in heirs and _is_news(f, known[f.id]))
        ]
        result = ImportedFacts(unchanged=len(wanted) - len(fresh))
        if not fresh:
            return result
        vectors = self._shelves.embed(fresh, progress)
        with self._shelves.writing() as db:
            hashes, saved = Hashes(db), list[StoredFact]()
            for fact, vector in zip(fresh, vectors, strict=True):
                if hashes.erased(fact.text):
                    result.erased.append(fact.id)
                elif (old := facts.get(db, workspace, fact.id)) is None:
                    saved.append(insert(db, fact, vector))
                    if fact.id in heirs:
                        facts.supersede(db, saved[-1].number, _heir(db, fact, heirs))
                    result.added += 1
                elif old.state == "turn":
                    raise InputError(f"{fact.id} is the id of a source turn. Give that fact another.")
                else:
                    if old.text != fact.text:
                        reword(db, old, fact.text, vector)
                        facts.update(db, old.number, state="approved", successor=None)
                    redate(
                        db, facts.numbered(db, [old.number])[old.number], fact.date or old.date, fact.restated
                    )
                    saved.append(replace(fact, number=old.number))
                    result.changed += 1
            for fact in saved:
                merge_wordings(db, fact, [text for text in wordings[fact.id] if not hashes.erased(text)])
            audit.record(
                db, "import", cause, detail=f"{result.added} new, {result.changed} changed", kind="fact"
            )
        self.offer([fact for fact in saved if fact.id not in heirs])
        return result

    def export(self, workspace: str = GLOBAL) -> Iterator[dict[str, object]]:
        """Approved facts only, since importing approves. Each carries those that it replaced, if they were too."""
        with self._runtime.store.read() as connection:
            merged = facts.merged_wordings(connection)
            approved = facts.listed(connection, in_sight(connection, workspace), ["approved"], None)
            history = {fact.number: facts.vouched_history(connection, fact.number) for fact in approved}

        def record(fact: StoredFact) -> dict[str, object]:
            optional = {
                "restated": fact.restated,
                "wordings": merged.get(fact.number),
                "history": [*map(record, history.get(fact.number, []))],
            }
            always = {"id": fact.id, "text": fact.text, "subject": fact.subject, "date": fact.date}
            return always | {key: value for key, value in optional.items() if value}

        yield from map(record, reversed(approved))


def _is_news(fact: StoredFact, known: StoredFact | None) -> bool:
    return (
        not known
        or known.text != fact.text
        or fact.date not in ("", known.date)
        or fact.restated > known.restated
    )


def _fact(record: JsonRecord, workspace: str) -> StoredFact:
    data = {key.strip().lower(): value for key, value in record.data.items()}
    fact_id, text, subject = data.get("id"), data.get("text"), data.get("subject")
    fact_id = str(fact_id) if type(fact_id) is int else fact_id
    if not (
        isinstance(fact_id, str) and fact_id.strip() and fact_id.isprintable() and len(fact_id) <= _LONGEST_ID
    ):
        raise InputError(f"`id` must be a string of 1 to {_LONGEST_ID} printable characters.")
    if not isinstance(text, str):
        raise InputError("`text` must be a string.")
    text, date, restated = checked_text(text), read_date(data.get("date")), read_date(data.get("restated"))
    subject = storable(subject[:_LONGEST_ID]) if subject and isinstance(subject, str) else subject_of(text)
    origin = (storable(Path(record.source).name), record.line)
    return StoredFact(
        fact_id,
        text,
        "approved",
        workspace,
        subject,
        date,
        *origin,
        restated=restated if restated > date else "",
    )


def _history(record: JsonRecord) -> list[JsonRecord]:
    given = record.data.get("history") or []
    if not isinstance(given, list) or not all(isinstance(old, dict) for old in given):
        raise InputError("`history` must be a list of facts, oldest first.")
    return [replace(record, data=old) for old in given]


def _heir(db: StoreWriter, fact: StoredFact, heirs: dict[str, str]) -> int | None:
    """The next of its line that is in the store, since one may have been erased."""
    fact_id = fact.id
    while fact_id in heirs:
        fact_id = heirs[fact_id]
        heir = facts.get(db, fact.workspace, fact_id)
        if heir and heir.state in ("approved", "superseded"):
            return heir.number
    return None


def _wordings(record: JsonRecord) -> list[str]:
    given = record.data.get("wordings") or []
    if not isinstance(given, list) or not all(isinstance(text, str) for text in given):
        raise InputError("`wordings` must be a list of strings.")
    return [*map(checked_text, given)]
