-- What a scraper returned in the time for which it was believed: its usual rates.
CREATE TABLE tallies (
    source TEXT NOT NULL, candidate TEXT NOT NULL, hour INTEGER NOT NULL,
    posts INTEGER NOT NULL, seconds INTEGER NOT NULL,
    PRIMARY KEY (source, candidate, hour)
) WITHOUT ROWID;

-- How often automatic backfill has asked a source for a day.
CREATE TABLE attempts (
    source TEXT NOT NULL, day INTEGER NOT NULL, tries INTEGER NOT NULL, last INTEGER NOT NULL,
    PRIMARY KEY (source, day)
) WITHOUT ROWID;

-- How far a folder source has read each file.
CREATE TABLE folder_files (
    source TEXT NOT NULL, path BLOB NOT NULL,
    version TEXT NOT NULL, done INTEGER NOT NULL, line INTEGER NOT NULL, mark INTEGER NOT NULL,
    PRIMARY KEY (source, path)
) WITHOUT ROWID;
