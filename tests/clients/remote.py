"""Each client in a process of its own, worked through its standard input.

The commands are `look`, `mark TEXT`, `mark_earlier SECONDS`, `light SHARE`, `light none`,
`regions JSON`, `session NAME GROUP`, `push CSV` and, but for C#, `sleep SECONDS`, which moves only
the wall clock as a computer's sleep does. The answer to each is what the client then shows, with
the age of the oldest state that it ever showed.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from gazestate import client
from tests.daemon import PATIENCE_S, environment
from tests.needs import program
from tests.web.helpers import ROOT

HERE = Path(__file__).parent
CSHARP = ROOT / "clients/csharp"
# Set this to a Python 3.8 or 3.10 with websockets, such as PsychoPy and Tobii's SDK run on.
OLD_PYTHON = os.environ.get("OLD_PYTHON", sys.executable)


def beside_the_client(script, folder):
    """The command for a script that has the standalone client beside it, as the manual says."""
    shutil.copy(client.__file__, folder / "gazestate.py")
    return [OLD_PYTHON, shutil.copy(script, folder)]


def compiled(folder, *sources):
    """The command for a C# program that uses the client."""
    binary = folder / "program.exe"
    flags = ["-langversion:7", "-warnaserror", f"-out:{binary}"]
    subprocess.run([program("mcs"), *flags, CSHARP / "Gazestate.cs", *sources], check=True)
    return [program("mono"), binary]


class Remote:
    def __init__(self, process):
        self.process = process

    def do(self, command="look"):
        print(command, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE_S) == 0


@contextmanager
def remote(command, url, token=""):
    env = environment({"GAZESTATE_URL": url, "GAZESTATE_TOKEN": token, "PYTHONUTF8": 1})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield Remote(process)
        finally:
            process.kill()
