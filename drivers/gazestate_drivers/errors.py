"""The errors that users see. Each message names the cause and what to do about it."""


class GazestateError(Exception):
    """The root: the command line prints these without a traceback."""


class RecordingError(GazestateError):
    """A file cannot be read as a recording."""


class SourceError(GazestateError):
    """A device delivers nothing. `problem` is a stable code, such as `port_in_use`."""

    def __init__(self, problem: str, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.problem = problem
        self.cause = cause
        self.remedy = remedy
