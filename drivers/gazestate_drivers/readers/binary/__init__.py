"""Binary formats, each read by its own library, which an extra installs."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from gazestate_drivers.readers.contents import Request

MAX_MB = 2000  # these libraries hold a whole recording in memory


def require(request: Request, what: str, library: str, extra: str) -> None:
    package = library.partition(".")[0]
    if not (find_spec(package) and find_spec(library)):
        request.refuse(
            f'reading {what} needs {library}. In the checkout, run `pip install ".[{extra}]"`.'
        )


def refuse_large(request: Request, paths: Iterable[Path], way_out: str) -> None:
    if sum(path.stat().st_size for path in paths) > MAX_MB * 1e6:
        request.refuse(f"it is over the limit of {MAX_MB} MB for this format. {way_out}")
