"""Watch posts about a race, keep a poll average, and alert when a trend is about to change."""
