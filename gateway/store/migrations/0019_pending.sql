-- Steps of ordinary calls that have yet to get their places in the log, sealed. `id` is that of the
-- transaction which wrote them, and `owners` are those whose rows they have read, divided by spaces.
CREATE TABLE pending (
    id     INTEGER PRIMARY KEY,
    owners TEXT NOT NULL,
    steps  BLOB NOT NULL
);

-- The owners whose rows have changed since the replica last wrote to `pending`, and a count that
-- each such write adds to, once the replica has set it.
ALTER TABLE leases ADD COLUMN outdated TEXT NOT NULL DEFAULT '';
ALTER TABLE leases ADD COLUMN appended INTEGER;
