-- Every version of every closed entry and dead end. No row is ever deleted.
CREATE TABLE versions (
    number INTEGER PRIMARY KEY,
    block_number INTEGER NOT NULL, -- the number of the block's first version
    file_name TEXT NOT NULL, -- relative to the project
    id TEXT NOT NULL,
    entry_time TEXT NOT NULL,
    checksum TEXT NOT NULL,
    -- 'current'; 'absent': current, but the user took it out of the file; 'superseded'
    state TEXT NOT NULL,
    origin TEXT NOT NULL, -- 'sandbox', 'user' or 'redaction'
    time REAL NOT NULL,
    text BLOB NOT NULL, -- empty after a redaction
    UNIQUE (file_name, checksum)
);
CREATE INDEX versions_by_id ON versions (id);
CREATE INDEX versions_by_block ON versions (block_number);
CREATE INDEX user_changes ON versions (id) WHERE state != 'current';

-- What was undone in the project's files.
CREATE TABLE alterations (
    number INTEGER PRIMARY KEY,
    block_number INTEGER NOT NULL, -- 0 for the checksum file
    file_name TEXT NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    checksum TEXT NOT NULL,
    time REAL NOT NULL,
    is_reviewed INTEGER NOT NULL DEFAULT 0,
    is_notified INTEGER NOT NULL DEFAULT 0,
    text BLOB NOT NULL, -- the altered text
    UNIQUE (block_number, kind, checksum)
);

CREATE TABLE properties (name TEXT PRIMARY KEY, value TEXT NOT NULL); -- JSON values
