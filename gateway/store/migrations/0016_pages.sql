-- How many of a run's calls were denied.
ALTER TABLE runs ADD COLUMN denied INTEGER NOT NULL DEFAULT 0;
UPDATE runs SET denied = denials.total FROM (
    SELECT run, count(*) AS total FROM calls
    WHERE state = 'denied' AND unfinished = 0 AND state <> 'completed' GROUP BY run
) AS denials WHERE id = denials.run;
-- The first record that was written with `person` behind the run. A key can change hands.
ALTER TABLE runs ADD COLUMN person_since INTEGER NOT NULL DEFAULT 0;

-- Runs in each order: all, those of a principal, and those of a name.
CREATE INDEX runs_by_use ON runs (last_call, id);
CREATE INDEX runs_of_principal_by_use ON runs (principal, last_call, id);
CREATE INDEX runs_of_name_by_use ON runs (name, last_call, id);
CREATE INDEX runs_by_denials ON runs (denied, id) WHERE denied > 0;
CREATE INDEX runs_of_principal_by_denials ON runs (principal, denied, id) WHERE denied > 0;
CREATE INDEX runs_of_name_by_denials ON runs (name, denied, id) WHERE denied > 0;

-- 1 for a call that was long at its server, or was cancelled there.
ALTER TABLE calls ADD COLUMN was_long INTEGER NOT NULL DEFAULT 0;
CREATE INDEX long_calls ON calls (id) WHERE was_long = 1;
CREATE INDEX refused_calls ON calls (principal, id) WHERE state IN ('denied', 'rejected', 'expired');

-- The record that set the stop, which has its reason.
ALTER TABLE stops ADD COLUMN record INTEGER;

-- Since when the server no longer offers the definition, and whether a person has noted that.
ALTER TABLE pins ADD COLUMN withdrawn INTEGER;
ALTER TABLE pins ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
-- The principal and the kind of client that it was offered to. Each is empty if it stands for all.
ALTER TABLE pins ADD COLUMN offered_to TEXT;
ALTER TABLE pins ADD COLUMN offered_for TEXT;
-- The state that undoing its acceptance leads back to.
ALTER TABLE pins ADD COLUMN accepted_from TEXT;
