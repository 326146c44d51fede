"""Tables of the Tobii Pro SDK's gaze data, as its users' scripts and Titta save them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gazestate_drivers.column_map.roles import MARKER, MappedColumn, named_as_roles
from gazestate_drivers.geometry import Screen
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.contents import Contents, Rows, stem_of
from gazestate_drivers.readers.table import Table, TableLayout
from gazestate_drivers.readers.text.named_columns import Sheet, markers_in
from gazestate_drivers.samples import EYES

TIMES = ("system_time_stamp", "device_time_stamp")  # experiments stamp their events with the first
SPACES = ("in_user_coordinate_system", "in_user_coordinates")  # the SDK's name, and Titta's


def is_header(keys: set[str]) -> bool:
    starts = tuple(f"{eye}_{name}" for eye in EYES for name in ("gaze_point_", "pupil_diameter"))
    return not keys.isdisjoint(TIMES) and any(key.startswith(starts) for key in keys)


def is_companion(path: Path) -> bool:
    name = stem_of(path).removesuffix("_msg")
    return name != stem_of(path) and any(_beside(path, n).exists() for n in (name, f"{name}_gaze"))


def _beside(path: Path, stem: str) -> Path:
    return path.with_name(path.name.replace(stem_of(path), stem, 1))


def read(sheet: Sheet, messages: Sequence[Marker] | None = None) -> Contents:
    """Without `messages`, those of the file beside it are taken."""

    def point(names: list[str], axes: str) -> list[str]:
        """The keys of a point, which has a column for each axis or one cell such as (0.5, 0.4)."""
        for name in names:
            if name in sheet.keys:
                return [f"{name}[{index}]" for index in range(len(axes))]
            if all(f"{name}_{axis}" in sheet.keys for axis in axes):
                return [f"{name}_{axis}" for axis in axes]
        return []

    times = [key for key in TIMES if key in sheet.keys]
    first = next(sheet.pieces(times), None)
    keys = {"t_us": first.unrounded(*times) if first else times[0], MARKER: "msg"}
    is_described = "options" in Screen.resolve(sheet.request.screen).origins.values()
    origins: dict[str, str] = {}
    for eye in EYES:
        target = point([f"{eye}_gaze_point_{space}" for space in SPACES], "xyz")
        origin = point([f"{eye}_gaze_origin_{space}" for space in SPACES], "xyz")
        on_screen = point([f"{eye}_gaze_point_on_display_area"], "xy")
        # The line from one to the other needs no geometry, but tells no place on the screen.
        if target and origin and not (on_screen and is_described):
            directions = [f"{eye}_{axis}_dir" for axis in "xyz"]
            keys |= zip(directions, target, strict=True)
            origins |= dict(zip(directions, origin, strict=True))
        elif on_screen:
            keys |= zip((f"{eye}_x_norm", f"{eye}_y_norm"), on_screen, strict=True)
        keys[f"{eye}_pupil_mm"] = f"{eye}_pupil_diameter"
        lids = (f"{eye}_eye_openness_{name}" for name in ("value", "diameter"))
        keys[f"{eye}_eyelid"] = sheet.first_of(*lids)
        for role, name in (("gaze", "gaze_point"), ("pupil", "pupil"), ("eyelid", "eye_openness")):
            flags = (f"{eye}_{name}_validity", f"{eye}_{name}_valid")
            keys[f"{eye}_{role}_valid"] = sheet.first_of(*flags)
    own = {
        role: MappedColumn(key) for role, key in keys.items() if key.partition("[")[0] in sheet.keys
    }
    added = named_as_roles(key for key in sheet.keys if key.startswith((MARKER, "luminance")))
    table = Table(sheet, own | added, layout=TableLayout(origins=origins))

    def rows() -> Iterator[Rows]:
        path = sheet.request.path
        beside = sheet.request.at(_beside(path, f"{stem_of(path).removesuffix('_gaze')}_msg"))
        has_file = messages is None and beside.path.is_file()
        markers = [*markers_in(beside, TIMES[0], "msg", 1e6)] if has_file else messages or []
        for stretch in table.rows():
            yield replace(stretch, markers=[*markers, *stretch.markers])
            markers = []

    return replace(table.contents("Tobii Pro SDK table"), rows=rows, states_scale=True)
