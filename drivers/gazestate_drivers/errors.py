"""The errors that users see. Each message names the cause and what to do about it."""

import traceback


class GazestateError(Exception):
    """The root: the command line prints these without a traceback."""


class RecordingError(GazestateError):
    """A file cannot be read as a recording."""


class PupilSizeError(RecordingError):
    """A file does not say whether its pupil size is an area or a diameter."""


class SourceError(GazestateError):
    """A device delivers nothing. `problem` is a stable code, such as `port_in_use`."""

    def __init__(self, problem: str, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.problem = problem
        self.cause = cause
        self.remedy = remedy


def explain(error: Exception) -> SourceError:
    """What a driver raised, as the user should hear of it. Only a socket's error is the network."""
    if isinstance(error, SourceError):
        return error
    what = f"{type(error).__name__}: {error}"
    if isinstance(error, ConnectionError | TimeoutError):
        return SourceError("no_answer", f"{what}.", "Check the address and the network.")
    at = traceback.extract_tb(error.__traceback__)[-1]
    remedy = "This is a bug in the driver. Report it, with the traceback in the daemon's log."
    return SourceError("driver_error", f"{what} ({at.filename}, line {at.lineno}).", remedy)
