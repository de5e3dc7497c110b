"""Poll files, long or wide, as questions."""
