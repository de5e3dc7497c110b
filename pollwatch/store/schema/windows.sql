-- Matched posts; see features/mentions.py. `matching` tells which aliases and model scored them.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    hour INTEGER NOT NULL,
    matching INTEGER NOT NULL,
    facts BLOB NOT NULL,
    records BLOB NOT NULL
);
CREATE INDEX chunks_by_hour ON chunks (hour);
CREATE INDEX chunks_by_matching ON chunks (matching, hour);

-- Where to find a post whose network announces deletions. A deleted post keeps only its hash.
CREATE TABLE deletable (post INTEGER PRIMARY KEY, author INTEGER, hour INTEGER NOT NULL);
CREATE INDEX deletable_by_author ON deletable (author);
CREATE INDEX deleted_by_hour ON deletable (hour) WHERE author IS NULL;

CREATE TABLE counts (
    time INTEGER NOT NULL, candidate TEXT NOT NULL,
    posts REAL NOT NULL, authors REAL, reposts REAL, replies REAL, supportive REAL, opposing REAL,
    supportive_authors REAL, opposing_authors REAL, stance REAL, share REAL,
    PRIMARY KEY (time, candidate)
) WITHOUT ROWID;

-- Hours whose windows must be computed again.
CREATE TABLE dirty (hour INTEGER PRIMARY KEY);

CREATE TABLE windows (
    time INTEGER NOT NULL, candidate TEXT NOT NULL, coverage TEXT NOT NULL,
    posts INTEGER, authors INTEGER, reposts INTEGER, replies INTEGER, supportive INTEGER,
    opposing INTEGER, supportive_authors INTEGER, opposing_authors INTEGER, stance REAL, share REAL,
    PRIMARY KEY (time, candidate)
) WITHOUT ROWID;

-- When each step's windows were last written, so that a copy elsewhere can follow the changes.
CREATE TABLE revisions (time INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
CREATE INDEX revisions_in_order ON revisions (revision);
