-- When the sweep next looks at a finished call that is open, or may have working copies.
ALTER TABLE calls ADD COLUMN due INTEGER;
UPDATE calls SET due = updated
WHERE unfinished = 0 AND (open = 1 OR id IN (SELECT call FROM working_copies));
CREATE INDEX calls_due ON calls (due) WHERE due IS NOT NULL;
CREATE INDEX working_copies_by_call ON working_copies (call);

-- What keeps an archived run.
CREATE INDEX charges_of_owner ON charges (owner);

-- With these, a page of a list costs the same however long the list is.
CREATE INDEX calls_of_principal ON calls (principal, id);
CREATE INDEX calls_by_state ON calls (state, id) WHERE unfinished = 0 AND state <> 'completed';
CREATE INDEX holds_by_asks ON holds (asks, call);
CREATE INDEX holds_of_principal ON holds (principal, call);
CREATE INDEX runs_of_principal ON runs (principal, id);
CREATE INDEX runs_of_name ON runs (name, id);

-- The bytes that each principal has added to the store on each day since 1970.
CREATE TABLE stored (
    principal TEXT NOT NULL,
    day       INTEGER NOT NULL,
    bytes     INTEGER NOT NULL,
    PRIMARY KEY (principal, day)
) WITHOUT ROWID;

-- When each machine that has served was booted, by its own clock. That changes only in a jump.
CREATE TABLE boots (
    id   TEXT PRIMARY KEY,
    time INTEGER NOT NULL
) WITHOUT ROWID;
