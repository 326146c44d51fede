"""Measures the product beside its peers, and exits with 1 if a figure misses its target."""

import argparse
import json
import os
import platform
import sys
import time
from importlib import import_module
from pathlib import Path

# `window` comes last, because it loads torch and its threads into this process.
PARTS = (
    *("footprint", "regions", "screen", "latency", "push", "soak", "stations"),
    *("analyze", "study", "convert", "formats", "training", "window"),
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="short runs, with noisier figures")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"no such part: {min(unknown)}")

    # pip has compiled the peers. A checkout would otherwise be compiled again at each launch.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    machine = f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(machine, flush=True)
    results = {}
    for part in args.parts or PARTS:
        started_s = time.perf_counter()
        results[part] = import_module(f"benchmarks.{part}").run(args.quick)
        print(f"\n{part} ({time.perf_counter() - started_s:.0f} s)")
        print(*(f"  {figure}" for figure in results[part]), sep="\n", flush=True)
    if args.json:
        parts = {part: [f._asdict() for f in figures] for part, figures in results.items()}
        report = {"machine": machine, "quick": args.quick, "parts": parts}
        args.json.write_text(json.dumps(report, indent=1, default=float), encoding="utf-8")
    return int(not all(figure.holds for figures in results.values() for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
