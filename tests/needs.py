"""What a test needs from outside: skipped in a user's clone, a failure in CI."""

import importlib
import importlib.util
import os
import shutil

import pytest


def require(present, what):
    if not present:
        # Hosted runners set CI too, but cannot have the recordings.
        strict = os.environ.get("CI") and not os.environ.get("GITHUB_ACTIONS")
        (pytest.fail if strict else pytest.skip)(f"needs {what}")


def program(name):
    """The path of a system program."""
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    require(path, f"the program {name}")
    return path


def module(name):
    """An optional Python package, imported."""
    require(importlib.util.find_spec(name), f"the Python package {name}")
    return importlib.import_module(name)
