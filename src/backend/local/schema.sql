-- One row per version. `sequence` is the position times 2^20 plus the place in the commit.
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
    redacted_by TEXT
);
CREATE INDEX versions_by_memory ON versions (memory);

-- Content, in pieces small enough to fill pages. `piece` is the sequence times 32 plus the place.
CREATE TABLE contents (piece INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

-- The version at each path now, and those that left a path at position `until`.
CREATE TABLE heads (path TEXT PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE past (path TEXT, sequence INTEGER, until INTEGER NOT NULL, PRIMARY KEY (path, sequence)) WITHOUT ROWID;

-- A summary of each run of versions, written once the run is long enough. It lets a query by actor,
-- time or kind skip most of the log, where an index would cost every commit another page.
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

-- One row. `unpurged` is 1 after a redaction and 2 after a prune, until the bytes are gone.
CREATE TABLE store (horizon INTEGER NOT NULL, settings TEXT NOT NULL, unpurged INTEGER NOT NULL);
INSERT INTO store VALUES (0, '{}', 0);
