import json
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from gazestate.cli.options import configure, shares


@shares("files")
def inspect(
    context: typer.Context,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A recording or a device.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    seconds: Annotated[
        float, typer.Option(min=0.1, max=3600, metavar="N", help="How long to listen to a device.")
    ] = 4.0,
) -> None:
    """Say what a file or device delivers, and what is wrong with it."""
    from gazestate.offline.inspection import inspect_source
    from gazestate_drivers.errors import GazestateError

    report = inspect_source(source, configure(context).screen(), seconds)
    if as_json:
        print(json.dumps(report, indent=2))
    elif report["samples"]:
        for name, text in _lines(report):
            line = f"{name:9}{''.join(filter(str.isprintable, text))}"
            print(line.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    if not report["samples"]:
        causes = [f"{each['cause']} {each['remedy']}" for each in report["problems"]]
        raise GazestateError(f"{source} gave no samples. {causes[0] if causes else ''}".strip())


def _lines(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Source", f"{report['source']} ({report['format']})"
    if report["person"]:
        yield "Person", report["person"]
    rate = f" at {report['rate_hz']:g} Hz" if report["rate_hz"] else ""
    yield "Samples", f"{report['samples']}{rate} over {report['duration_s']:.1f} s"
    if report["gaps"]:
        longest = f"the longest {report['longest_step_s']:.1f} s"
        yield "Gaps", f"{report['gaps']}, {longest}; {report['sampled_s']:.1f} s hold samples"
    yield "Eyes", f"{' and '.join(report['eyes']) or 'none'}, in {report['valid']:.0%} of samples"
    yield "Gaze", "yes" if report["has_gaze"] else "none"
    medians = [
        f"{eye} {size:g} {report['pupil_unit']}"
        for eye, size in report["pupil_median"].items()
        if size
    ]
    yield "Pupil", f"median {', '.join(medians)}" if medians else "none"
    yield "Eyelids", "yes" if report["has_eyelids"] else "none"
    if screen := report["screen"]:
        measures = {
            "size_px": "{:g} x {:g} px".format(*screen["size_px"]),
            "size_mm": "{:g} x {:g} mm".format(*screen["size_mm"]),
            "distance_mm": f"{screen['distance_mm']:g} mm away",
        }
        yield (
            "Screen",
            ", ".join(f"{text} ({screen['origins'][key]})" for key, text in measures.items()),
        )
    yield "Markers", str(report["markers"])
    for note in report["notes"]:
        yield "Note", note
    for each in report["problems"]:
        yield "Problem", f"{each['cause']} [{each['problem']}]"
        yield "Remedy", each["remedy"]
