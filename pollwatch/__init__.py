"""Watch posts about a race, keep a poll average, and alert when a trend is about to change."""

__version__ = "0.1.0"
