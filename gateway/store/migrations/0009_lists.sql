-- What each server last offered to a session that nobody had used.
CREATE TABLE lists (
    server   TEXT NOT NULL,
    -- Its tools, its prompts or its greeting, for clients with MCP Apps or without.
    part     TEXT NOT NULL,
    -- A keyed hash of how the server was reached. Reached otherwise, it may be another server.
    settings BLOB NOT NULL,
    list     TEXT NOT NULL,
    PRIMARY KEY (server, part)
);
