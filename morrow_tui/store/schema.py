"""The store's migrations. Add new ones at the end, raise FORMAT to match, and never edit a released one."""

from sqlite_utils import Database, Migrations

from morrow_tui.store.format import APPLICATION_ID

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
            probe BLOB NOT NULL, centre BLOB NOT NULL, transform BLOB NOT NULL,
            idf TEXT NOT NULL, unseen_idf REAL NOT NULL)""",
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
