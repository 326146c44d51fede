"""Takes a pickled function and path, and gives the result or an `UnreadableError`, pickled."""

import os
import pickle
import sys

from gazestate_drivers.native import UnreadableError

with os.fdopen(os.dup(1), "wb") as answer:
    os.dup2(2, 1)  # libraries print
    function, path = pickle.load(sys.stdin.buffer)
    try:
        result = function(path)
    except UnreadableError as error:
        result = error
    pickle.dump(result, answer)
