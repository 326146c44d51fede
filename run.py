"""Sets up .venv on first use, then runs the tests or a gazestate command in it.

python run.py demo        (or any other gazestate command)
python run.py test        (further arguments go to pytest)
python run.py lint
"""

import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PYTHON = [str(SCRIPTS / "python"), "-m"]
LINTERS = (
    [*PYTHON, "ruff", "check"],
    [*PYTHON, "ruff", "format", "--check"],
    [*PYTHON, "mypy"],
    [str(SCRIPTS / "lint-imports")],
)


def install(extras: str) -> None:
    """Installs again only when pyproject.toml has changed."""
    project = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    print("Installing into .venv; this takes a minute or two.", file=sys.stderr)
    if not (VENV / "pyvenv.cfg").exists():
        venv.create(VENV, with_pip=True)
    if subprocess.call([*PYTHON, "pip", "install", "-q", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed; see pip's message above.")
    stamp.write_bytes(project)


def run(command: list[str], folder: Path | None = None) -> int:
    with subprocess.Popen(command, cwd=folder) as child:
        # The terminal sends Ctrl-C to the child too, which then stops by itself.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        return child.wait()


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[test]")
        return run([*PYTHON, "pytest", "--numprocesses=3", *arguments[1:]], ROOT)
    if arguments == ["lint"]:
        install("[test,lint]")
        return max(abs(run(command, ROOT)) for command in LINTERS)
    install("")
    return run([*PYTHON, "gazestate", *arguments])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("gazestate needs Python 3.11 or later.")
    sys.exit(main(sys.argv[1:]))
