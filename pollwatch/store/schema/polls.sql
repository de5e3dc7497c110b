-- Every imported question as JSON, whether or not it belongs to the race as it is now set up.
CREATE TABLE poll_questions (question BLOB NOT NULL);

-- The other tables are rewritten by each fit.
CREATE TABLE polls (
    date TEXT NOT NULL,
    pollster TEXT NOT NULL,
    sponsor TEXT NOT NULL,
    start_date TEXT NOT NULL,
    end_date TEXT NOT NULL,
    published TEXT NOT NULL,
    sample_size INTEGER,
    population TEXT NOT NULL,
    region TEXT NOT NULL,
    grade TEXT,
    question INTEGER NOT NULL,
    candidate TEXT,
    share REAL,
    weight REAL,
    left_out TEXT
);

CREATE TABLE average (
    method TEXT NOT NULL,
    date TEXT NOT NULL,
    candidate TEXT NOT NULL,
    estimate REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    as_known REAL,
    as_known_sd REAL,
    poll_age INTEGER,
    PRIMARY KEY (method, date, candidate)
) WITHOUT ROWID;

CREATE TABLE house_effects (
    pollster TEXT NOT NULL,
    candidate TEXT NOT NULL,
    effect REAL NOT NULL,
    sd REAL NOT NULL,
    polls INTEGER NOT NULL
);
