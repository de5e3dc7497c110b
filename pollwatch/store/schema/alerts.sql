CREATE TABLE alerts (
    id TEXT NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    candidate TEXT NOT NULL,
    direction TEXT NOT NULL,
    summary TEXT NOT NULL,
    probability REAL,
    outcome TEXT,
    origin TEXT NOT NULL,
    details TEXT NOT NULL,
    PRIMARY KEY (id, origin)
);
CREATE INDEX alerts_in_order ON alerts (origin, time);

CREATE TABLE outbox (
    sink TEXT NOT NULL,
    alert TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due INTEGER NOT NULL DEFAULT 0,
    delivered INTEGER,
    error TEXT,
    PRIMARY KEY (sink, alert)
);
CREATE INDEX outbox_waiting ON outbox (sink, due) WHERE delivered IS NULL;
