-- `time` is when the forecast was issued. See store/forecasts.py.
CREATE TABLE forecasts (
    origin TEXT NOT NULL, time INTEGER NOT NULL, candidate TEXT NOT NULL,
    p_up REAL NOT NULL, p_steady REAL NOT NULL, p_down REAL NOT NULL,
    polls_up REAL NOT NULL, polls_down REAL NOT NULL,
    trend TEXT NOT NULL, basis TEXT NOT NULL, model TEXT NOT NULL,
    PRIMARY KEY (origin, time, candidate)
) WITHOUT ROWID;
