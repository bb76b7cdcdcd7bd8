-- With this, a report finds the calls that were open when its period began.
CREATE INDEX calls_lasting ON calls (last_record, first_record)
WHERE last_record - first_record > 1024;

-- Where archived records went, which their own record cannot say once it is archived too. `until`
-- is the time of the latest of them.
ALTER TABLE archives ADD COLUMN until INTEGER;
ALTER TABLE archives ADD COLUMN time INTEGER;
ALTER TABLE archives ADD COLUMN actor TEXT;
ALTER TABLE archives ADD COLUMN place TEXT;
