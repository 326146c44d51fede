"""Calls into native libraries, which a damaged file can crash or hang.

`readers.binary.child` runs each in a process of its own. So that this starts quickly, nothing here
imports the rest of gazestate.
"""


class UnreadableError(Exception):
    """Its text says what is wrong with the file, and what to do."""
