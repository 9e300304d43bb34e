-- One row per version. `sequence` is the position times 2^20 plus the place in the commit.
-- `usage` is what the store holds, as five big-endian numbers. Only the last row has it, so it costs a commit no other page.
CREATE TABLE versions (
    sequence    INTEGER PRIMARY KEY,
    commit_id   BLOB NOT NULL,
    memory      BLOB NOT NULL,
    previous    BLOB,
    system      INTEGER NOT NULL,
    operation   INTEGER NOT NULL,
    path        TEXT,
    sha256      BLOB,
    size        INTEGER,
    actor       TEXT NOT NULL,
    time        INTEGER NOT NULL,
    message     TEXT,
    evidence    TEXT,
    redacted_at INTEGER,
    redacted_by TEXT,
    -- The version that gave up its path to this one.
    vacates     INTEGER,
    usage       BLOB
);

-- Content, in pieces small enough to fill pages. `piece` is the sequence times 32 plus the place.
CREATE TABLE contents (piece INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

-- The version at each path now.
CREATE TABLE heads (path TEXT PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;

-- Every index would cost each commit another page to sync. So the four tables below are written for
-- a span of versions at a time, and a lookup also reads the short `tail` that follows the last span.

-- A summary of each span, which lets a query by actor, time or kind skip most of the log.
CREATE TABLE spans (
    last           INTEGER PRIMARY KEY,
    first          INTEGER NOT NULL,
    earliest       INTEGER NOT NULL,
    latest         INTEGER NOT NULL,
    any_system     INTEGER NOT NULL,
    last_operation INTEGER NOT NULL,
    actors         TEXT NOT NULL
);
CREATE TABLE commits (id BLOB PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE lineage (memory BLOB, sequence INTEGER, PRIMARY KEY (memory, sequence)) WITHOUT ROWID;
-- The versions that left a path at position `until`.
CREATE TABLE past (path TEXT, sequence INTEGER, until INTEGER NOT NULL, PRIMARY KEY (path, sequence)) WITHOUT ROWID;

CREATE VIEW tail AS
    SELECT sequence, sequence >> 20 AS position, commit_id, memory, system, operation, actor, time, vacates
    FROM versions WHERE sequence > coalesce((SELECT max(last) FROM spans), 0);
CREATE VIEW recent_past AS
    SELECT path, versions.sequence, position AS until
    FROM tail CROSS JOIN versions ON versions.sequence = tail.vacates WHERE path IS NOT NULL;

-- One row. `unpurged` is 1 after a redaction and 2 after a prune, until the bytes are gone. `littered`
-- is 1 once a SQLite has written here that leaves copies of rows in the unused parts of pages.
CREATE TABLE store (
    horizon  INTEGER NOT NULL,
    settings TEXT NOT NULL,
    unpurged INTEGER NOT NULL,
    littered INTEGER NOT NULL
);
INSERT INTO store VALUES (0, '{}', 0, 0);
