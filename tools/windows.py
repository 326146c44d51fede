"""Sets up the Windows build under Wine, and runs the main jobs there.

python -m tools.windows [--folder DIR] [PYTEST ARGUMENTS]

It needs micromamba and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32. The first run
downloads Python and the wheels. Other arguments go to pytest, so `-k study` picks a job, and
`tests/drivers/readers` runs those tests under Wine instead.

On real Windows, install the `test` extra and run `pytest tests/windows/main_jobs.py`. The job with
the stand-in DLL is then skipped, unless SMI_STAND_IN_DLL names a build of it.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from platformdirs import user_cache_path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "3.11"
COMPILER = "x86_64-w64-mingw32-gcc"
JOBS = "tests/windows/main_jobs.py"
# pip reads the packages' markers as Linux, so what only Windows needs is named here.
ALSO = ["colorama", "tzdata", "httpx", "hypothesis", "psutil", "pytest", "pytest-timeout"]
# pydantic's core does not load without this library, which Wine 8 lacks.
RANDOM_BYTES_DLL = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID data, ULONG size);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}
"""


def run(*command: str | Path, text: str | None = None) -> None:
    subprocess.run(command, input=text, text=True, check=True)


def pip_install(python: Path, *what: str | Path) -> None:
    target = ["--target", python / "Lib/site-packages", "--upgrade", "--no-compile"]
    platform = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary=:all:"]
    run(sys.executable, "-m", "pip", "install", "-qq", *target, *platform, *what)


def set_up(python: Path) -> None:
    """Windows' Python with the dependencies. It is kept until they change."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = [*project["dependencies"], *extras["mqtt"], *extras["neon"], *ALSO]
    stamp = python / "installed.txt"
    if stamp.exists() and stamp.read_text().splitlines() == wanted:
        return
    print("Setting up Windows' Python in", python, flush=True)
    shutil.rmtree(python, ignore_errors=True)
    conda = ["--platform", "win-64", "--channel", "conda-forge", f"python={PYTHON}"]
    run("micromamba", "create", "--quiet", "--yes", "--prefix", python, *conda)
    pip_install(python, *wanted)
    dll = python / "bcryptprimitives.dll"
    run(COMPILER, "-shared", "-x", "c", "-", "-o", dll, "-ladvapi32", text=RANDOM_BYTES_DLL)
    stamp.write_text("\n".join(wanted))


def run_jobs(folder: Path, python: Path, arguments: list[str]) -> int:
    wine = {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",  # and no offer to fetch Mono or Gecko
        "PYTHONPATH": f"Z:{ROOT / 'tests/windows/wine'}",
        "SMI_STAND_IN_DLL": f"Z:{folder / 'iViewXAPI64.dll'}",
    }
    names_tests = any(argument.startswith("tests") for argument in arguments)
    tests = arguments if names_tests else [JOBS, "-v", *arguments]
    command = ["wine", python / "python.exe", "-u", "-m", "pytest", "-p", "no:cacheprovider"]
    # Python under Wine cannot start on a Linux terminal or file, but it can on a pipe.
    with subprocess.Popen(
        [*command, *tests],
        cwd=ROOT,
        env=os.environ | wine,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        for line in process.stdout or ():
            print(line.decode("cp1252", "replace").rstrip(), flush=True)
    return process.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    default = user_cache_path("gazestate") / "windows"
    parser.add_argument("--folder", type=Path, default=default, help="for about 1.5 GB, kept")
    options, arguments = parser.parse_known_args()
    if missing := [name for name in ("wine", "micromamba", COMPILER) if not shutil.which(name)]:
        parser.error(f"install {' and '.join(missing)} first; see --help")
    folder = options.folder.resolve()
    python = folder / "windows-python"
    set_up(python)
    pip_install(python, "--no-deps", ROOT)
    stand_in = ROOT / "tests/drivers/smi/stand_in.c"
    libraries = ["-static", "-lws2_32", "-lpthread"]
    run(COMPILER, "-shared", stand_in, "-o", folder / "iViewXAPI64.dll", *libraries)
    return run_jobs(folder, python, arguments)


if __name__ == "__main__":
    sys.exit(main())
