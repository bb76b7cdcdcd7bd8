-- 1 for a call that failed before its first byte was written. It binds no repeat and no key.
ALTER TABLE calls ADD COLUMN unsent INTEGER NOT NULL DEFAULT 0;
-- The labels that a call's output puts on its principal, each time that it is collected.
ALTER TABLE calls ADD COLUMN principal_labels TEXT NOT NULL DEFAULT '[]';

-- How many calls of the tool are out at their server.
ALTER TABLE tallies ADD COLUMN running INTEGER NOT NULL DEFAULT 0;
UPDATE tallies SET running = (
    SELECT count(*) FROM calls
    WHERE unfinished = 1 AND state = 'started' AND kind = 'tool'
        AND calls.run = tallies.run AND server || '/' || calls.tool = tallies.tool
) WHERE run IN (SELECT run FROM calls WHERE unfinished = 1);

-- All who voted for a grant, divided by spaces. It was given at the moment of the last vote.
ALTER TABLE grants ADD COLUMN givers TEXT NOT NULL DEFAULT '';
UPDATE grants SET givers = coalesce((
    SELECT string_agg(votes.actor, ' ') FROM votes WHERE call = (
        SELECT min(call) FROM votes AS closing JOIN calls ON calls.id = closing.call
        WHERE closing.actor = grants.actor AND closing.time = grants.created
            AND calls.principal = grants.principal AND calls.tool = grants.tool
    )
), actor);
