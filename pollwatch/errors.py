"""Errors meant for users."""


class PollwatchError(Exception):
    """A problem that the user can fix. Its message names the place, the cause and the fix."""
