-- A keyed digest of the user behind the principal. One person's live runs of one name are one
-- conversation, and each has a copy of its labels and its stop.
ALTER TABLE runs ADD COLUMN person BLOB;
CREATE INDEX runs_by_person ON runs (person, name) WHERE person IS NOT NULL AND ended IS NULL;
-- A fork that has been ended does not take its parent's labels again.
CREATE INDEX ended_runs_by_name ON runs (principal, name) WHERE ended IS NOT NULL;
