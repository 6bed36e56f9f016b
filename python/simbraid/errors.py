"""Exceptions. The text of each is what the command line prints."""


class Error(Exception):
    """Anything that Simbraid complains of."""


class InputError(Error, ValueError):
    """A pipeline, a file or an argument is invalid: exit status 2 on the command line."""
