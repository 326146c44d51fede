"""SMI's text exports: the classic layout of IDF Converter and BeGaze, and BeGaze's flat table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Marker
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.contents import Contents, Rows, positive, without_zeros
from gazestate_drivers.readers.people import one_person
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.keys import key_of
from gazestate_drivers.readers.text.named_columns import Sheet
from gazestate_drivers.samples import EYES, Block, PupilUnit

LARGEST_PUPIL_MM = 9
GLASSES_PX = (1280, 960)
GLASSES_VIEW = ScreenHints(GLASSES_PX, (751, 552), 650)  # the scene camera's 60 by 46 degrees
FLAT_TIME = "recordingtime_[ms]"
PEOPLE = ("participant",)


def is_classic_header(keys: set[str]) -> bool:
    return {"time", "type"} <= keys and any(re.match("[lrb]_", key) for key in keys)


def is_flat_header(keys: set[str]) -> bool:
    return FLAT_TIME in keys


def read_classic(sheet: Sheet) -> Contents:
    header = _header_screen(sheet.title)
    glasses = "b_por_x_[px]" in sheet.keys and not header.size_mm
    gaze = [
        sheet.first_of(f"{eye}_por_{axis}_[px]", f"b_por_{axis}_[px]")
        for eye in ("bb" if glasses else "lr")
        for axis in "xy"
    ]
    in_mm = [
        sheet.first_of(f"{eye}_mapped_diameter_[mm]", f"{eye}_pupil_diameter_[mm]") for eye in "lr"
    ]
    in_px = [sheet.first_of(f"{eye}_dia_x_[px]", f"{eye}_dia_[px]") for eye in "lr"]
    _require_signals(sheet, [*gaze, *in_mm, *in_px])
    screen = _camera(header) if glasses else Screen.resolve(sheet.request.screen, header)
    sheet = replace(sheet, strict=False, message_word="MSG")

    def samples(keys: Sequence[str]) -> Iterator[Piece]:
        for piece in sheet.pieces(["type", *keys]):
            yield piece.where(piece.among("type", ["smp"]))

    pupil, unit = _pupil_columns(samples([*in_mm, *in_px]), in_mm, in_px)
    others = _others(sheet)

    def rows() -> Iterator[Rows]:
        for piece in samples(["time", *gaze, *pupil, *others]):
            block = _block(piece, "time", 1e6, gaze, pupil, unit, screen)
            if {*pupil} <= {*sheet.keys}:  # with averaging on, a lost eye shows the other's gaze
                lost = np.isnan(block.pupil)
                block.gaze_deg[lost & ~lost[:, ::-1]] = np.nan
            yield Rows(block, {key: piece.text(key) for key in others}, [*_messages(piece, sheet)])

    shown, notes = (None, (HEAD_RELATIVE,)) if glasses else (screen, ())
    return Contents("SMI text export", rows, shown, notes, person=_subject(sheet))


def read_flat(sheet: Sheet) -> Contents:
    # The glasses calibrate only the binocular point; each eye's own is far off.
    glasses = "point_of_regard_binocular_x_[px]" in sheet.keys
    sides = ("binocular", "binocular") if glasses else EYES
    gaze = [f"point_of_regard_{side}_{axis}_[px]" for side in sides for axis in "xy"]
    in_mm = [f"pupil_diameter_{eye}_[mm]" for eye in EYES]
    in_px = [f"pupil_size_{eye}_x_[px]" for eye in EYES]
    _require_signals(sheet, [*gaze, *in_mm, *in_px])
    screen = (_camera if glasses else Screen.resolve)(sheet.request.screen)
    categories = [sheet.first_of(f"category_{eye}", "category_binocular") for eye in EYES]

    def pieces(keys: Sequence[str]) -> Iterator[Piece]:
        return one_person(sheet, [FLAT_TIME, "category_group", *keys], PEOPLE)

    pupil, unit = _pupil_columns(pieces([*in_mm, *in_px]), in_mm, in_px)
    others = _others(sheet)

    def rows() -> Iterator[Rows]:
        for piece in pieces([*gaze, *pupil, *categories, *others, "annotation_name", "content"]):
            is_sample = piece.among("category_group", ["eye"]) | (
                "category_group" not in sheet.keys
            )
            samples = piece.where(is_sample)
            block = _block(samples, FLAT_TIME, 1e3, gaze, pupil, unit, screen)
            for eye, key in enumerate(categories):
                blinking = samples.among(key, ["blink"])  # most such rows still carry values
                block.gaze_deg[blinking, eye] = block.pupil[blinking, eye] = np.nan
            columns = {key: samples.text(key) for key in others}
            yield Rows(block, columns, _annotations(piece.where(~is_sample)))

    first = islice(filter(len, pieces([])), 1)
    person = next((name for piece in first for name in piece.distinct("participant")), None)
    shown, notes = (None, (HEAD_RELATIVE,)) if glasses else (screen, ())
    return Contents("SMI BeGaze table", rows, shown, notes, person=person)


def _camera(known: ScreenHints) -> Screen:
    """The glasses' scene video as a screen. A size in pixels that is not 4:3 is not the video's."""
    width_px, height_px = known.size_px or GLASSES_PX
    fits = 3 * width_px == 4 * height_px
    return Screen.resolve(ScreenHints(known.size_px if fits else None), GLASSES_VIEW)


def _subject(sheet: Sheet) -> str | None:
    found = re.search(r"## Subject:(.*)", "\n".join(sheet.title))
    return (found[1].strip(f'\0\t "{sheet.separator}') or None) if found else None


def _others(sheet: Sheet) -> list[str]:
    return [key for key in sheet.keys if key in ("trial", "stimulus") and sheet.request.wants(key)]


def _messages(piece: Piece, sheet: Sheet) -> Iterator[Marker]:
    """A message takes the place of the sample's columns, and may hold their separator."""
    time = sheet.keys.index("time")
    start = 1 + max(sheet.keys.index(key) for key in ("type", "trial") if key in sheet.keys)
    for cells in piece.messages:
        if len(cells) > time and re.fullmatch(r"\d+(\.\d*)?", time_us := cells[time].strip()):
            text = sheet.separator.join(cells[start:]).strip(f" {sheet.separator}")
            yield Marker(float(time_us) / 1e6, text.removeprefix("# Message: "))


def _annotations(piece: Piece) -> list[Marker]:
    t = piece.numbers(FLAT_TIME)[:, 0] / 1e3
    cells = zip(piece.text("annotation_name"), piece.text("content"), strict=True)
    texts = [" ".join(cell for cell in pair if cell not in (None, "-")) for pair in cells]
    return [Marker(float(at), text) for at, text in zip(t, texts, strict=True) if text]


def _require_signals(sheet: Sheet, keys: Sequence[str]) -> None:
    if not set(keys) & set(sheet.keys):
        sheet.request.refuse(
            "this SMI export has neither gaze nor pupil size. "
            "Export it again with Gaze Position and Pupil Diameter ticked."
        )


def _block(
    piece: Piece,
    time: str,
    ticks_per_s: float,
    gaze: Sequence[str],
    pupil: Sequence[str],
    unit: PupilUnit,
    screen: Screen,
) -> Block:
    values = piece.numbers(time, *gaze, *pupil)
    gaze_deg = screen.to_deg(without_zeros(values[:, 1:5].reshape(-1, 2, 2)))
    return Block(values[:, 0] / ticks_per_s, gaze_deg, positive(values[:, 5:]), unit)


def _pupil_columns(
    pieces: Iterator[Piece], in_mm: list[str], in_px: list[str]
) -> tuple[list[str], PupilUnit]:
    """Millimetres if they are there and believable: some systems write pixels under that name."""
    for piece in pieces:
        sizes = piece.numbers(*in_mm)
        if (sizes > 0).any():
            return in_mm, "mm" if np.median(sizes[sizes > 0]) <= LARGEST_PUPIL_MM else "px"
        if not any(key in piece.cells for key in in_mm) or (piece.numbers(*in_px) > 0).any():
            break
    return in_px, "px"


def _header_screen(title: Sequence[str]) -> ScreenHints:
    """The header's geometry was typed in by hand, so only believable values are taken."""
    header = {
        key_of(name): [float(number) for number in re.findall(r"\d+(?:\.\d+)?", value)]
        for name, _, value in (line.strip('"').partition(":") for line in title)
    }

    def pair(key: str, least: float, most: float) -> tuple[float, float] | None:
        values = header.get(key, [])
        believable = len(values) == 2 and least <= min(values) and max(values) <= most
        return (values[0], values[1]) if believable else None

    size_px = pair("calibration_area", 100, 20_000)
    size_mm = pair("stimulus_dimension_[mm]", 50, 10_000)
    distances_mm = [mm for mm in header.get("head_distance_[mm]", []) if 200 <= mm <= 10_000]
    return ScreenHints(
        size_px, None if size_mm == size_px else size_mm, next(iter(distances_mm), None)
    )
