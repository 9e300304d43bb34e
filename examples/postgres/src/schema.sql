-- Whatever a user wrote is `bytea`. It then sorts by its bytes and can hold NUL, whichever collation
-- and encoding the database has.

-- A writer locks its store's row, so the commits of one store follow each other.
CREATE TABLE dreamstore_stores (
    -- Never used twice, so a handle on a deleted store cannot reach a new one of the same name.
    id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name   text COLLATE "C" NOT NULL UNIQUE,
    -- The `Status`, as JSON.
    status bytea NOT NULL
);

-- Every commit that was applied. It outlives pruning, so that no commit is ever applied twice.
CREATE TABLE dreamstore_commits (
    store          bigint,
    id             bytea,
    position       bigint NOT NULL,
    first_sequence bigint NOT NULL,
    last_sequence  bigint NOT NULL,
    PRIMARY KEY (store, id)
);

CREATE TABLE dreamstore_versions (
    store     bigint,
    sequence  bigint,
    -- The version is current from `position` until just before `until`, which is the largest
    -- `bigint` while nothing has replaced it.
    position  bigint NOT NULL,
    until     bigint NOT NULL,
    -- The columns from here to `record` repeat the parts of it that queries select by.
    -- The sequence number of the memory's first version.
    memory    bigint NOT NULL,
    -- In microseconds since 1970.
    time      bigint NOT NULL,
    system    boolean NOT NULL,
    operation text NOT NULL,
    version   text NOT NULL,
    actor     bytea NOT NULL,
    -- NULL for a version that occupies no path, such as a deletion.
    path      bytea,
    -- The `Record`, as JSON.
    record    bytea NOT NULL,
    content   bytea,
    PRIMARY KEY (store, sequence)
);
-- No index on `path` is unique, because PostgreSQL writes a key that violates one to its log.
CREATE INDEX dreamstore_current ON dreamstore_versions (store, path) WHERE until = 9223372036854775807 AND path IS NOT NULL;
CREATE INDEX dreamstore_by_path ON dreamstore_versions (store, path, until, sequence) WHERE path IS NOT NULL;
CREATE INDEX dreamstore_by_memory ON dreamstore_versions (store, memory, sequence);

-- ANALYZE would otherwise copy samples of these into `pg_statistic`, where erasure cannot reach.
ALTER TABLE dreamstore_versions
    ALTER path SET STATISTICS 0,
    ALTER record SET STATISTICS 0,
    ALTER content SET STATISTICS 0;
