-- The channel database. Times are seconds by the host's clock; *_at are the server's milliseconds.

CREATE TABLE reports (
    number INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,           -- random; identifies its posts and its attachment directory
    time REAL NOT NULL,
    agent TEXT NOT NULL,
    kind TEXT NOT NULL,                 -- report, question, call (an alert), note (a question's timeout)
    parent INTEGER,                     -- the question that a note is about
    state TEXT NOT NULL,                -- local, queued, sent, refused (by the server)
    seen INTEGER NOT NULL DEFAULT 0,    -- shown by `secdev inbox`
    unreceipted TEXT,                   -- the content's digest, until the sender acknowledges
    bytes INTEGER NOT NULL,             -- of the files; 0 once they are deleted
    files TEXT NOT NULL,                -- a JSON list of names
    remark TEXT NOT NULL DEFAULT '',
    text TEXT NOT NULL
);
CREATE INDEX reports_by_state ON reports (state, seen);
CREATE INDEX reports_by_time ON reports (time);
CREATE INDEX reports_unreceipted ON reports (unreceipted) WHERE unreceipted IS NOT NULL;
CREATE INDEX reports_with_files ON reports (bytes) WHERE bytes > 0;

CREATE TABLE questions (
    report INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    question TEXT NOT NULL,
    fallback TEXT NOT NULL,             -- the default answer
    deadline REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'open', -- open, answered, default
    answer TEXT,                        -- the source of the reply
    woken INTEGER NOT NULL DEFAULT 0,   -- the agent was notified of the timeout
    told INTEGER NOT NULL DEFAULT 0     -- the agent has printed and logged the outcome
);

-- One row for each version of a reply. Rows never change.
CREATE TABLE replies (
    number INTEGER PRIMARY KEY,
    source TEXT NOT NULL,               -- the post's id, or a random one from the inbox
    channel TEXT NOT NULL,              -- empty for the inbox
    edit_at INTEGER NOT NULL,
    deleted INTEGER NOT NULL,
    time REAL NOT NULL,
    author TEXT NOT NULL,
    about INTEGER,                      -- the report whose thread contains it
    text TEXT NOT NULL
);
CREATE INDEX replies_by_source ON replies (source, number);

CREATE TABLE readers (
    agent TEXT PRIMARY KEY,
    read INTEGER NOT NULL DEFAULT 0,    -- the number of the last reply that the agent has read
    woken INTEGER NOT NULL DEFAULT 0    -- the number of the last reply that it was notified of
);

-- secdev's posts that the server is known to have stored.
CREATE TABLE posts (
    id TEXT PRIMARY KEY,
    channel TEXT NOT NULL,
    report INTEGER NOT NULL,
    part INTEGER NOT NULL,
    create_at INTEGER NOT NULL
);
CREATE INDEX posts_by_report ON posts (report);

CREATE TABLE channels (
    id TEXT PRIMARY KEY,
    floor_at INTEGER NOT NULL,          -- posts up to this time precede the confirmation; ignored
    cursor_at INTEGER NOT NULL,
    trouble TEXT NOT NULL DEFAULT ''    -- why the last sync failed
);
