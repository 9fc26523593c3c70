"""The store's migrations. Add new ones at the end, raise FORMAT to match, and never edit a released one."""

import hashlib
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from sqlite_utils import Database, Migrations

from morrow_tui.common.secrets import HIDDEN, hidden
from morrow_tui.store.format import APPLICATION_ID
from morrow_tui.store.transactions import StoreWriter

migrations = Migrations("morrow")

_OF_LESSON = "TEXT NOT NULL REFERENCES lessons(id) ON DELETE CASCADE"


def run_step(db: Database, number: int, *statements: str) -> None:
    for statement in statements:
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {number}")


@migrations()
def m001_lessons(db: Database) -> None:
    run_step(
        db,
        1,
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL)",
        """CREATE TABLE space (
            key TEXT PRIMARY KEY, encoder TEXT NOT NULL, identity TEXT NOT NULL, recipe INTEGER NOT NULL,
            probe BLOB NOT NULL, centre BLOB NOT NULL, idf TEXT NOT NULL, unseen_idf REAL NOT NULL)""",
        """CREATE TABLE lessons (
            id TEXT PRIMARY KEY, workspace TEXT NOT NULL,
            status TEXT NOT NULL CHECK (status IN ('live', 'paused')),
            rule TEXT NOT NULL, applies_when TEXT NOT NULL, always INTEGER NOT NULL, weak INTEGER NOT NULL,
            revision INTEGER NOT NULL, tag TEXT NOT NULL UNIQUE, globs TEXT NOT NULL, commands TEXT NOT NULL,
            created REAL NOT NULL, correction TEXT NOT NULL)""",
        f"CREATE TABLE reports (lesson {_OF_LESSON} PRIMARY KEY, body TEXT NOT NULL)",
        f"""CREATE TABLE examples (
            lesson {_OF_LESSON}, position INTEGER NOT NULL, text TEXT NOT NULL, positive INTEGER NOT NULL,
            source TEXT NOT NULL, held_out INTEGER NOT NULL, pinned INTEGER NOT NULL, context TEXT NOT NULL,
            PRIMARY KEY (lesson, position))""",
        f"CREATE TABLE vectors (lesson {_OF_LESSON} PRIMARY KEY, texts TEXT NOT NULL, matrix BLOB NOT NULL)",
        f"""CREATE TABLE heads (
            lesson {_OF_LESSON} PRIMARY KEY, stale INTEGER NOT NULL, bias REAL NOT NULL,
            centroid BLOB NOT NULL, dense BLOB NOT NULL,
            term_keys BLOB NOT NULL, term_weights BLOB NOT NULL, terms TEXT NOT NULL)""",
        f"CREATE TABLE borrowings (borrower {_OF_LESSON}, lender {_OF_LESSON}, PRIMARY KEY (borrower, lender))",
        "CREATE INDEX borrowings_lender ON borrowings (lender)",
        f"""CREATE TABLE revisions (
            lesson {_OF_LESSON}, number INTEGER NOT NULL, time REAL NOT NULL, cause TEXT NOT NULL,
            body TEXT NOT NULL, PRIMARY KEY (lesson, number))""",
        "CREATE TABLE drafts (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, body TEXT NOT NULL)",
        """CREATE TABLE audit (
            number INTEGER PRIMARY KEY, time REAL NOT NULL, action TEXT NOT NULL, cause TEXT NOT NULL,
            kind TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL)""",
        "CREATE INDEX audit_subject ON audit (subject)",
    )


@migrations()
def m002_facts(db: Database) -> None:
    of_fact = "INTEGER NOT NULL REFERENCES facts(number) ON DELETE CASCADE"
    index = "INSERT INTO fact_words (rowid, terms) VALUES (new.number, new.terms);"
    unindex = "INSERT INTO fact_words (fact_words, rowid, terms) VALUES ('delete', old.number, old.terms);"
    run_step(
        db,
        2,
        """CREATE TABLE facts (
            number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, workspace TEXT NOT NULL,
            state TEXT NOT NULL CHECK (state IN ('proposed', 'approved', 'superseded', 'turn')),
            successor INTEGER REFERENCES facts(number) ON DELETE SET NULL,
            thread INTEGER NOT NULL, subject TEXT NOT NULL, topic TEXT NOT NULL, date TEXT NOT NULL, signs BLOB,
            distilled INTEGER NOT NULL DEFAULT 0, source TEXT NOT NULL, line INTEGER NOT NULL,
            created REAL NOT NULL, terms TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (workspace, id))""",
        "CREATE INDEX facts_subject ON facts (workspace, subject) WHERE thread = 0",
        "CREATE INDEX facts_successor ON facts (successor) WHERE successor IS NOT NULL",
        """CREATE VIRTUAL TABLE fact_words USING fts5(
            terms, content = facts, content_rowid = number, tokenize = ascii, detail = none, columnsize = 0)""",
        f"CREATE TRIGGER facts_added AFTER INSERT ON facts BEGIN {index} END",
        f"CREATE TRIGGER facts_deleted AFTER DELETE ON facts BEGIN {unindex} END",
        f"CREATE TRIGGER facts_reworded AFTER UPDATE OF terms ON facts BEGIN {unindex} {index} END",
        f"CREATE TABLE fact_vectors (fact {of_fact} PRIMARY KEY, vector BLOB NOT NULL)",
        "CREATE TABLE fact_space (encoder TEXT NOT NULL, identity TEXT NOT NULL, probe BLOB NOT NULL)",
        f"CREATE TABLE fact_wordings (fact {of_fact}, text TEXT NOT NULL)",
        "CREATE INDEX fact_wordings_fact ON fact_wordings (fact)",
        f"CREATE TABLE fact_sources (fact {of_fact}, turn {of_fact}, quote TEXT NOT NULL, PRIMARY KEY (fact, turn))",
        "CREATE INDEX fact_sources_turn ON fact_sources (turn)",
        "CREATE TABLE hash_key (key BLOB NOT NULL)",
        "INSERT INTO hash_key VALUES (randomblob(32))",
        "CREATE TABLE erased_hashes (digest BLOB PRIMARY KEY) WITHOUT ROWID",
    )


@migrations()
def m003_rule_files(db: Database) -> None:
    run_step(
        db,
        3,
        """CREATE TABLE passages (
            lesson TEXT NOT NULL, path TEXT NOT NULL, rule TEXT NOT NULL, body TEXT NOT NULL,
            PRIMARY KEY (lesson, path, rule))""",
        "CREATE TABLE moves (number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL, outline BLOB NOT NULL)",
        f"""CREATE TABLE cuts (
            move INTEGER NOT NULL REFERENCES moves(number) ON DELETE CASCADE, lesson {_OF_LESSON},
            body TEXT NOT NULL, lines TEXT NOT NULL)""",
        # A passage may belong to a draft or to a lesson, so no foreign key can take it along.
        """CREATE TRIGGER passages_of_lesson AFTER DELETE ON lessons
            BEGIN DELETE FROM passages WHERE lesson = old.id; END""",
        """CREATE TRIGGER passages_of_draft AFTER DELETE ON drafts
            WHEN NOT EXISTS (SELECT 1 FROM lessons WHERE id = old.id)
            BEGIN DELETE FROM passages WHERE lesson = old.id; END""",
        """CREATE TRIGGER moves_emptied AFTER DELETE ON cuts
            WHEN NOT EXISTS (SELECT 1 FROM cuts WHERE move = old.move)
            BEGIN DELETE FROM moves WHERE number = old.move; END""",
    )


@migrations()
def m004_guards(db: Database) -> None:
    run_step(
        db,
        4,
        "ALTER TABLE lessons ADD COLUMN guards TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE lessons ADD COLUMN guard_examples TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE lessons ADD COLUMN holds INTEGER NOT NULL DEFAULT 0",
    )


@migrations()
def m005_fact_links(db: Database) -> None:
    of_fact = "INTEGER NOT NULL REFERENCES facts(number) ON DELETE CASCADE"
    log = "BEGIN INSERT INTO fact_changes (fact, token) VALUES ({}.number, random()); END"
    run_step(
        db,
        5,
        f"""CREATE TABLE fact_links (
            older {of_fact}, newer {of_fact}, hunch TEXT NOT NULL, asking INTEGER NOT NULL,
            PRIMARY KEY (older, newer))""",
        "CREATE INDEX fact_links_newer ON fact_links (newer)",
        f"CREATE TABLE fact_offers (fact {of_fact} PRIMARY KEY, topics TEXT NOT NULL, asking INTEGER NOT NULL)",
        "ALTER TABLE fact_wordings ADD COLUMN merged INTEGER NOT NULL DEFAULT 0",
        # The latest changes, from which a running process brings its index up to date.
        "CREATE TABLE fact_changes (number INTEGER PRIMARY KEY, fact INTEGER NOT NULL, token INTEGER NOT NULL)",
        "INSERT INTO fact_changes VALUES (1, 0, random())",
        f"CREATE TRIGGER fact_changes_added AFTER INSERT ON facts {log.format('new')}",
        f"CREATE TRIGGER fact_changes_updated AFTER UPDATE ON facts {log.format('new')}",
        f"CREATE TRIGGER fact_changes_deleted AFTER DELETE ON facts {log.format('old')}",
        """CREATE TRIGGER fact_changes_trimmed AFTER INSERT ON fact_changes
            BEGIN DELETE FROM fact_changes WHERE number < new.number - 5000; END""",
        "CREATE INDEX facts_shelved ON facts (workspace, state, successor, signs)",
    )


@migrations()
def m006_projects(db: Database) -> None:
    run_step(
        db,
        6,
        "CREATE TABLE repositories (root TEXT PRIMARY KEY, mark TEXT NOT NULL, origin TEXT NOT NULL)",
        "CREATE TABLE team_files (workspace TEXT PRIMARY KEY, path TEXT NOT NULL)",
        # A row outlives its lesson, without the digests, until the lesson's block has left the file.
        """CREATE TABLE team_blocks (
            workspace TEXT NOT NULL, key TEXT NOT NULL, declined INTEGER NOT NULL,
            lesson TEXT REFERENCES lessons(id) ON DELETE SET NULL,
            theirs TEXT NOT NULL, mine TEXT NOT NULL, PRIMARY KEY (workspace, key))""",
        """CREATE TRIGGER team_blocks_of_lesson BEFORE DELETE ON lessons
            BEGIN UPDATE team_blocks SET theirs = '{}', mine = '{}' WHERE lesson = old.id; END""",
        "CREATE TABLE sharing (lesson TEXT PRIMARY KEY, choice TEXT NOT NULL)",
        """CREATE TRIGGER sharing_of_lesson AFTER DELETE ON lessons
            BEGIN DELETE FROM sharing WHERE lesson = old.id; END""",
        """CREATE TRIGGER sharing_of_draft AFTER DELETE ON drafts
            WHEN NOT EXISTS (SELECT 1 FROM lessons WHERE id = old.id)
            BEGIN DELETE FROM sharing WHERE lesson = old.id; END""",
        "CREATE TABLE rule_blocks (path TEXT PRIMARY KEY, workspace TEXT NOT NULL)",
        f"""CREATE TABLE pack_lessons (
            lesson {_OF_LESSON}, path TEXT NOT NULL, paused INTEGER NOT NULL, PRIMARY KEY (lesson, path))""",
    )


@migrations()
def m007_topics(db: Database) -> None:
    run_step(db, 7, "ALTER TABLE lessons ADD COLUMN topics TEXT NOT NULL DEFAULT '[]'")


@migrations()
def m008_one_kind_of_guard(db: Database) -> None:
    """`globs`, `commands` and `holds` become guards, in lessons, in their revisions and in drafts."""

    def converted(lesson: dict[str, Any]) -> dict[str, Any]:
        effect = "hold" if lesson.pop("holds", False) else "remind"
        kinds = {"command": lesson.pop("commands"), "write": lesson.pop("globs")}
        added = [
            {"kind": kind, "effect": effect, "patterns": found} for kind, found in kinds.items() if found
        ]
        for guard in lesson.get("guards", ()):  # Read as a command, the name of a tool never matched.
            if guard["kind"] == "command" and all(name.startswith("mcp__") for name in guard["patterns"]):
                guard["kind"] = "tool"
        return lesson | {"guards": [*lesson.get("guards", ()), *added]}

    def save(table: str, column: str, row: int, value: object) -> None:
        db.execute(
            f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [json.dumps(value, ensure_ascii=False), row]
        )

    for row, holds, *lists in db.execute(
        "SELECT rowid, holds, globs, commands, guards FROM lessons"
    ).fetchall():
        lesson = dict(zip(("globs", "commands", "guards"), map(json.loads, lists), strict=True), holds=holds)
        save("lessons", "guards", row, converted(lesson)["guards"])
    for row, body in db.execute("SELECT rowid, body FROM revisions").fetchall():
        save("revisions", "body", row, converted(json.loads(body)))
    for row, body in db.execute("SELECT rowid, body FROM drafts").fetchall():
        draft = json.loads(body)
        save("drafts", "body", row, draft | {"lesson": converted(draft["lesson"])})
    run_step(
        db,
        8,
        *(f"ALTER TABLE lessons DROP COLUMN {name}" for name in ("globs", "commands", "holds")),
        "ALTER TABLE lessons ADD COLUMN unenforced TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE lessons ADD COLUMN overrides TEXT NOT NULL DEFAULT '[]'",
    )


@migrations()
def m009_independent_heads(db: Database) -> None:
    """Heads stay as they are. Those that an erasure still owed a refit become pending."""
    forget = "BEGIN DELETE FROM draft_fits WHERE draft = old.id; END"
    run_step(
        db,
        9,
        f"""CREATE TABLE unfitted (
            lesson {_OF_LESSON} PRIMARY KEY, state TEXT NOT NULL CHECK (state IN ('pending', 'refused')),
            needs_trigger INTEGER NOT NULL, waived INTEGER NOT NULL)""",
        "INSERT INTO unfitted SELECT lesson, 'pending', 0, 1 FROM heads WHERE stale",
        "DROP TABLE borrowings",
        "ALTER TABLE heads DROP COLUMN stale",
        """CREATE TABLE draft_fits (
            draft TEXT PRIMARY KEY, digest TEXT NOT NULL, space TEXT NOT NULL, report TEXT NOT NULL,
            bias REAL NOT NULL, centroid BLOB NOT NULL, dense BLOB NOT NULL, term_keys BLOB NOT NULL,
            term_weights BLOB NOT NULL, terms TEXT NOT NULL, texts TEXT NOT NULL, matrix BLOB NOT NULL)""",
        f"CREATE TRIGGER fit_of_deleted_draft AFTER DELETE ON drafts {forget}",
        f"""CREATE TRIGGER fit_of_changed_draft AFTER UPDATE ON drafts
            WHEN json_extract(old.body, '$.lesson') != json_extract(new.body, '$.lesson') {forget}""",
    )


@migrations()
def m010_declined_proposals(db: Database) -> None:
    run_step(db, 10, "CREATE TABLE declined (digest BLOB PRIMARY KEY) WITHOUT ROWID")


@migrations()
def m011_team_acceptances(db: Database) -> None:
    run_step(
        db,
        11,
        "CREATE TABLE acceptances (workspace TEXT PRIMARY KEY, body TEXT NOT NULL)",
        # The record holds digests of the lesson's text, which an erasure must not leave.
        """CREATE TRIGGER acceptances_of_lesson AFTER DELETE ON lessons
            BEGIN DELETE FROM acceptances WHERE instr(body, old.tag); END""",
    )


@migrations()
def m012_fact_times(db: Database) -> None:
    """Facts can be declined, and their dates become ISO. One that was added by hand takes the day of that."""
    from datetime import datetime

    def iso(date: str) -> str:
        """The leading parts that read the same under opposite assumptions."""
        from dateutil import parser

        readings = []
        for default, day_first in (
            (datetime(1000, 1, 1), False),
            (datetime(1004, 3, 2), not date[:4].isdigit()),
        ):
            try:
                readings.append(
                    parser.parse(date, default=default, dayfirst=day_first, ignoretz=True).isoformat()
                )
            except (ValueError, OverflowError):
                return ""
        return next((readings[0][:end] for end in (10, 7, 4) if readings[0][:end] == readings[1][:end]), "")

    for (date,) in db.execute("SELECT DISTINCT date FROM facts WHERE date != '' AND thread = 0").fetchall():
        if iso(date) != date:
            db.execute(
                "UPDATE facts SET source = source || ' (dated ' || date || ')', date = ? WHERE date = ?",
                [iso(date), date],
            )
    run_step(
        db,
        12,
        "UPDATE facts SET date = date(created, 'unixepoch', 'localtime') WHERE source = '' AND date = ''",
        "ALTER TABLE facts ADD COLUMN restated TEXT NOT NULL DEFAULT ''",
        # Whether a superseded fact had been approved. No other may reach a model as history.
        "ALTER TABLE facts ADD COLUMN vouched INTEGER NOT NULL DEFAULT 0",
        """UPDATE facts SET vouched = 1 WHERE state = 'superseded'
            AND (source = '' OR id IN (SELECT subject FROM audit WHERE kind = 'fact' AND action = 'approve'))""",
        # A check can only be changed with its column.
        "DROP INDEX facts_shelved",
        "ALTER TABLE facts RENAME COLUMN state TO old_state",
        """ALTER TABLE facts ADD COLUMN state TEXT NOT NULL DEFAULT 'turn'
            CHECK (state IN ('proposed', 'approved', 'superseded', 'declined', 'turn'))""",
        "UPDATE facts SET state = old_state WHERE old_state != 'turn'",
        "ALTER TABLE facts DROP COLUMN old_state",
        "CREATE INDEX facts_shelved ON facts (workspace, state, successor, vouched, signs)",
    )


@migrations()
def m013_following_rule_files(db: Database) -> None:
    """A passage is known by a mark and its headings, and what gave no lesson is remembered too."""
    from morrow_tui.store.passages import mark_of

    for column in ("mark", "above", "files", "state"):
        db.execute(f"ALTER TABLE passages ADD COLUMN {column} TEXT NOT NULL DEFAULT ''")
    for row, rule, body, when in db.execute(
        """SELECT passages.rowid, passages.rule, passages.body, coalesce(
               (SELECT json_extract(body, '$.when') FROM revisions WHERE lesson = passages.lesson AND number = 1),
               (SELECT json_extract(body, '$.lesson.when') FROM drafts WHERE id = passages.lesson), '')
           FROM passages"""
    ).fetchall():
        own = body if rule.endswith(body) else body.rpartition("(Applies when: ")[0].rstrip()
        files = when.rpartition("working on ")[2] if "working on " in when and "*" in when else ""
        db.execute(
            "UPDATE passages SET mark = ?, above = ?, files = ? WHERE rowid = ?",
            [mark_of(own), rule.removesuffix(own).removesuffix(": "), files, row],
        )
    run_step(
        db,
        13,
        "ALTER TABLE passages DROP COLUMN body",
        """CREATE TABLE readings (
            workspace TEXT NOT NULL, digest BLOB NOT NULL, gave_lessons INTEGER NOT NULL, settled INTEGER NOT NULL,
            PRIMARY KEY (workspace, digest))""",
        "CREATE TABLE last_import (body TEXT NOT NULL)",
    )


@migrations()
def m014_roots_of_passages(db: Database) -> None:
    """A file that may have been included by another learns its root at the next import."""
    run_step(
        db,
        14,
        "ALTER TABLE passages ADD COLUMN root TEXT NOT NULL DEFAULT ''",
        """UPDATE passages SET root = path WHERE path GLOB '*CLAUDE*.md' OR path GLOB '*AGENTS*.md'
            OR path GLOB '*GEMINI.md' OR path GLOB '*instructions.md'
            OR path GLOB '*.cursorrules' OR path GLOB '*.claude?rules?*' OR path GLOB '*.cursor?rules?*'""",
    )


@migrations()
def m015_exact_exceptions(db: Database) -> None:
    """An excused command used to add a pattern to `unless`, which let wider commands through too.

    The command itself is among the lesson's cases, and goes on being excused by that.
    """
    revisions = db.execute("SELECT lesson, cause, body FROM revisions ORDER BY lesson, number").fetchall()
    known: dict[str, set[str]] = {}
    derived: dict[str, set[str]] = {}
    for lesson, cause, body in revisions:
        now = {p for g in json.loads(body)["guards"] if g["kind"] == "command" for p in g.get("unless", ())}
        if cause.startswith("feedback") and lesson in known:
            derived.setdefault(lesson, set()).update(now - known[lesson])
        known[lesson] = now

    def narrowed(lesson: str, value: Any) -> Any:
        if value.get("kind") == "command" and "unless" in value:
            return value | {"unless": [p for p in value["unless"] if p not in derived.get(lesson, ())]}
        return value

    # The team file is to follow this as an edit of the user's, so the two must be known to have agreed until now.
    for row, lesson, guards in db.execute(
        """SELECT team_blocks.rowid, id, guards FROM team_blocks JOIN lessons ON id = lesson
           WHERE json_extract(theirs, '$.guards') = json_extract(mine, '$.guards')"""
    ).fetchall():
        if derived.get(lesson):
            db.execute(
                """UPDATE team_blocks SET theirs = json_set(theirs, '$.guards', ?1),
                   mine = json_set(mine, '$.guards', ?1) WHERE rowid = ?2""",
                [_digest_in_a_team_file(json.loads(guards)), row],
            )
    for place in (("lessons", "id", "guards"), ("revisions", "lesson", "body"), ("drafts", "id", "body")):
        _rewrite(db, *place, narrowed)
    run_step(db, 15)


@migrations()
def m016_hidden_secrets(db: Database) -> None:
    """Secrets leave the prompts, calls and turns that were captured. Rules and facts stay as they were typed."""
    found: dict[str, dict[str, str]] = {}

    def without_secrets(lesson: str, value: Any) -> Any:
        if value.get("kind") == "command" and "unless" in value:
            return value | {"unless": [hidden(p).replace(HIDDEN, "*") for p in value["unless"]]}
        is_call = "kind" in value and value.get("source") in ("feedback", "history")
        is_prompt = (
            "positive" in value and "kind" not in value and not value.get("source", "").startswith("bank:")
        )
        texts = {
            key: value[key] for key in ("text", "context", "path") if key in value and (is_call or is_prompt)
        }
        found.setdefault(lesson, {}).update(
            (t, hidden(t)) for t in texts.values() if is_prompt and hidden(t) != t
        )
        return value | {key: hidden(text) for key, text in texts.items()}

    def gave_away(term: str, text: str, safe: str) -> bool:
        """A stem may differ from its word in the last letter."""
        stubs = (word[: max(len(word) - 1, 4)] for word in re.findall(r"[^\W_]+", term.lower()))
        return any(stub in text.lower() and stub not in safe.lower() for stub in stubs)

    before = db.conn.total_changes
    for table, key, column in (
        ("lessons", "id", "guards"),
        ("lessons", "id", "guard_examples"),
        ("revisions", "lesson", "body"),
        ("reports", "lesson", "body"),
        ("drafts", "id", "body"),
    ):
        _rewrite(db, table, key, column, without_secrets)
    for lesson, texts in found.items():
        for text, safe in texts.items():
            for column in ("text", "context"):
                db.execute(f"UPDATE examples SET {column} = ? WHERE {column} = ?", [safe, text])
        head = (
            texts
            and db.execute(
                "SELECT terms, texts FROM heads JOIN vectors USING (lesson) WHERE lesson = ?", [lesson]
            ).fetchone()
        )
        if head:
            from morrow_tui.store.weights import unlearn

            terms, kept = map(json.loads, head)
            gone = {term for term in terms for text, safe in texts.items() if gave_away(term, text, safe)}
            unlearn(cast(StoreWriter, db.conn), lesson, gone, {*kept} - texts.keys())
    for number, text, terms in db.execute(
        "SELECT number, text, terms FROM facts WHERE state = 'turn'"
    ).fetchall():
        if (safe := hidden(text)) != text:
            terms = " ".join(term for term in terms.split() if not gave_away(term, text, safe))
            db.execute("UPDATE facts SET text = ?, terms = ? WHERE number = ?", [safe, terms, number])
            db.execute(
                "UPDATE fact_sources SET quote = '' WHERE turn = ? AND NOT instr(?, quote)", [number, safe]
            )
    if db.conn.total_changes != before:
        db.execute("INSERT INTO fact_words (fact_words) VALUES ('rebuild')")
        db.execute("INSERT OR REPLACE INTO counters VALUES ('unscrubbed', 1)")
    run_step(db, 16)


@migrations()
def m017_personal_rule_files(db: Database) -> None:
    """The first release did not mark the lessons of files that are never shared."""
    run_step(
        db,
        17,
        """INSERT OR IGNORE INTO sharing SELECT lesson, 'personal' FROM passages
           WHERE (path GLOB '*CLAUDE.local.md' OR path GLOB '*AGENTS.override.md')
           AND lesson NOT IN (SELECT id FROM lessons JOIN team_files USING (workspace))""",
    )


def _digest_in_a_team_file(guards: list[dict[str, Any]]) -> str:
    """There, empty keys are left out, and the last guards that only remind have keys of their own."""
    table = [{k: v for k, v in g.items() if v and (k != "unit" or g.get("limit"))} for g in guards]
    effects = ["hold", "remind"]
    for kind in ("write", "command"):
        if table and len(table[-1]) == 3 and table[-1]["kind"] == kind and table[-1]["effect"] in effects:
            effects = [table.pop()["effect"]]
    return hashlib.sha256(json.dumps(table, sort_keys=True).encode()).hexdigest()[:16]


def _rewrite(db: Database, table: str, key: str, column: str, change: Callable[[str, Any], Any]) -> None:
    """Pass every object in a column of JSON through `change`, with the id of its lesson."""
    for row, lesson, text in db.execute(f"SELECT rowid, {key}, {column} FROM {table}").fetchall():
        changed = json.loads(text, object_hook=partial(change, lesson))
        if changed != json.loads(text):
            db.execute(
                f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
                [json.dumps(changed, ensure_ascii=False), row],
            )
