-- Only a window agent uses these; see stream/stack/intake.py.

-- Batches whose posts are stored, and whose receipts wait for earlier batches.
CREATE TABLE waiting (rank INTEGER NOT NULL, batch BLOB NOT NULL);
CREATE INDEX waiting_in_order ON waiting (rank);

CREATE TABLE streams (name TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;

-- When the posts of a stream's lost batches were made.
CREATE TABLE lost (stream TEXT NOT NULL, start INTEGER NOT NULL, end INTEGER NOT NULL);
