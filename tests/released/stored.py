"""Comparing what a release stored with what is read from it today."""

import json
import zipfile


def holds(found, stored):
    """Whether every stored value is there, beside whatever later versions added."""
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == stored


def stored_card(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("card.json"))
