-- The call that was approved with a grant, and what the grant is narrowed to. `arguments` has their
-- names, and keyed digests of their values.
ALTER TABLE grants ADD COLUMN call TEXT;
ALTER TABLE grants ADD COLUMN arguments TEXT NOT NULL DEFAULT 'null';
ALTER TABLE grants ADD COLUMN calls INTEGER;
ALTER TABLE grants ADD COLUMN used INTEGER NOT NULL DEFAULT 0;
ALTER TABLE grants ADD COLUMN released TEXT NOT NULL DEFAULT '[]';
ALTER TABLE votes ADD COLUMN narrowing TEXT NOT NULL DEFAULT '{}';

-- Who has handed the call to whom.
ALTER TABLE holds ADD COLUMN handed TEXT NOT NULL DEFAULT '[]';

-- Those who are away, by a keyed digest, each with the principal that stands in for them.
CREATE TABLE deputies (
    person    BLOB PRIMARY KEY,
    principal TEXT NOT NULL,
    deputy    TEXT NOT NULL,
    expires   INTEGER NOT NULL
) WITHOUT ROWID;
