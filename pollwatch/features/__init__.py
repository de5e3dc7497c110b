"""Matching, stance, windows and coverage: pure functions, with no clock."""
