-- When a call began to wait for its asks, and when its approvers were last reminded.
ALTER TABLE holds ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
ALTER TABLE holds ADD COLUMN reminded INTEGER NOT NULL DEFAULT 0;
-- When the next reminder or escalation is, if there is one to come.
ALTER TABLE holds ADD COLUMN due INTEGER;
UPDATE holds SET since = (SELECT updated FROM calls WHERE id = holds.call) WHERE expires IS NOT NULL;
UPDATE holds SET reminded = since, due = since WHERE expires IS NOT NULL;
CREATE INDEX holds_by_due ON holds (due) WHERE due IS NOT NULL;
