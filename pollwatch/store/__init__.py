"""The SQLite file in a race's folder: its schema, writes and reads."""
