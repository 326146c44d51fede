"""The error of training and evaluation."""

from gazestate_drivers.errors import GazestateError


class TrainingError(GazestateError):
    """The data or the options cannot give a model or a fair score."""
