"""The one exception that users are meant to read."""


class UserError(Exception):
    """A problem that the user can put right. Entry points print it without a traceback."""
