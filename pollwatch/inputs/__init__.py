"""Users' files as tables: posts, polls and counts."""
