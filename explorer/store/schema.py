"""The migrations. A released one is never edited: a change is a new function at the end."""

from sqlite_utils import Database, Migrations

migrations = Migrations("explorer")

# Records are JSON in `data`. The other columns exist to be searched, joined or counted.
_FIRST_TABLES = """
CREATE TABLE descriptions (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE sessions (number INTEGER PRIMARY KEY, description TEXT REFERENCES descriptions, data BLOB NOT NULL);
CREATE TABLE exchanges (
    number INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions,
    operation TEXT, status INTEGER, data BLOB NOT NULL
);
CREATE INDEX exchanges_by_session ON exchanges (session);
CREATE TABLE entries (
    number INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions,
    kind TEXT NOT NULL, key TEXT, after_exchange INTEGER NOT NULL, data BLOB NOT NULL,
    UNIQUE (session, kind, key)
);
CREATE TABLE findings (
    number INTEGER PRIMARY KEY, session INTEGER NOT NULL REFERENCES sessions,
    fingerprint TEXT NOT NULL, data BLOB NOT NULL
);
CREATE INDEX findings_by_session ON findings (session);
CREATE TABLE decisions (number INTEGER PRIMARY KEY, finding INTEGER NOT NULL REFERENCES findings, data BLOB NOT NULL);
CREATE INDEX decisions_by_finding ON decisions (finding);
CREATE TABLE litter (
    number INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL REFERENCES sessions, data BLOB NOT NULL
);
CREATE TABLE trail (number INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE consents (origin TEXT PRIMARY KEY, writes TEXT NOT NULL);
CREATE TABLE plans (api TEXT, name TEXT, was_run INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (api, name));
CREATE TABLE kept (api TEXT NOT NULL, item TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (api, item))
"""


@migrations()
def m001_first_tables(db: Database) -> None:
    for statement in _FIRST_TABLES.split(";"):
        db.execute(statement)


@migrations()
def m002_refusals_sent_with_2xx(db: Database) -> None:
    db.execute("ALTER TABLE exchanges ADD COLUMN refused INTEGER NOT NULL DEFAULT 0")
