CREATE TABLE activity (hour INTEGER PRIMARY KEY, minutes INTEGER NOT NULL, sketch INTEGER NOT NULL);

-- The coverage that follows from `activity`. A missing hour has no row.
CREATE TABLE inferred (hour INTEGER PRIMARY KEY, coverage INTEGER NOT NULL);

-- Touching claims are merged. The candidate is '' in a claim for all of them.
CREATE TABLE claims (
    source TEXT NOT NULL, candidate TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL,
    PRIMARY KEY (end, source, candidate)
) WITHOUT ROWID;

CREATE TABLE members (source TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER);

-- Hours that were read before a candidate joined race.toml, when their posts were not kept.
CREATE TABLE unmatched (
    hour INTEGER NOT NULL, candidate TEXT NOT NULL, PRIMARY KEY (hour, candidate)
) WITHOUT ROWID;

CREATE TABLE sources (
    name TEXT PRIMARY KEY,
    cursor TEXT,
    reached INTEGER,
    progressed INTEGER,
    heard INTEGER NOT NULL,
    error TEXT,
    failing_since INTEGER,
    posts INTEGER NOT NULL,
    last_post INTEGER,
    inferred INTEGER NOT NULL
) WITHOUT ROWID;
