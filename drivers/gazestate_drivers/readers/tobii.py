"""Tobii Pro Lab's data export."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gazestate_drivers.column_map.signals import direction_deg, not_negative
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.inputs import Marker
from gazestate_drivers.pupil_labs.scene import HEAD_RELATIVE
from gazestate_drivers.readers.contents import Contents, Rows, positive, typical, without_zeros
from gazestate_drivers.readers.people import one_person
from gazestate_drivers.readers.text.cell_values import Piece
from gazestate_drivers.readers.text.named_columns import Sheet
from gazestate_drivers.readers.timeline import typical_step_s
from gazestate_drivers.samples import EYELID, EYES, Block, Floats

TIME, TRACKER_TIME = "recording_timestamp", "eyetracker_timestamp"
PUPILS = [f"pupil_diameter_{eye}" for eye in EYES]
LIDS = [f"eye_openness_{eye}" for eye in EYES]
VALIDITY = [f"validity_{eye}" for eye in EYES]
RESOLUTION = ["recording_resolution_width", "recording_resolution_height"]
VIDEO = ["recording_media_width", "recording_media_height"]
GAZE_MM = [f"gaze_point_{eye}_{axis}_(dacsmm)" for eye in EYES for axis in "xy"]
DISTANCES = [f"eye_position_{eye}_z_(dacsmm)" for eye in EYES]
MEDIA = [f"presented_media_{part}" for part in ("position_x", "position_y", "width", "height")]
OF_GLASSES = {"gaze_point_3d_x", "pupil_position_left_x", "gyro_x", VIDEO[0]}
PEOPLE = ("participant_name", "recording_name")
STIMULUS = "presented_stimulus_name"


def is_header(keys: set[str]) -> bool:
    return any(key.startswith(TIME) for key in keys)


def read(sheet: Sheet) -> Contents:
    header = " ".join(sheet.names)
    sheet = replace(sheet, names=[_without_unit(name) for name in sheet.names])
    has_screen = "DACS" in header or RESOLUTION[0] in sheet.keys
    is_worn = "HUCS" in header or not (has_screen or OF_GLASSES.isdisjoint(sheet.keys))
    gaze = (_FromGlasses if is_worn else _OnScreen)(sheet)
    if not {*gaze.keys, *PUPILS, *LIDS} & {*sheet.keys}:
        sheet.request.refuse(
            "this Tobii export has neither gaze nor pupil size. "
            "Export it again with Gaze point 2D and Pupil diameter ticked."
        )

    def pieces(*keys: str) -> Iterator[tuple[Piece, Piece]]:
        """Each piece, and its samples."""
        common = [TIME, TRACKER_TIME, "sensor", "event", *gaze.keys]
        for piece in one_person(sheet, [*common, *keys], PEOPLE):
            if "sensor" in sheet.keys:
                yield piece, piece.where(piece.among("sensor", ["eye tracker"]))
            else:
                yield piece, piece.where(~piece.filled("event"))

    geometry = [*RESOLUTION, *VIDEO, *GAZE_MM, *DISTANCES]
    first = next((samples for _, samples in pieces(*geometry) if len(samples) > 1), None)
    if first is None:
        sheet.request.refuse("it holds no samples. Export it again with the eye tracker's data.")
    gaze.measure(first)
    clock, has_lids = _Timestamps(first), not {*LIDS}.isdisjoint(sheet.keys)

    def rows() -> Iterator[Rows]:
        for piece, samples in pieces(*PUPILS, *LIDS, *VALIDITY, "event_value", STIMULUS):
            pupils_mm = positive(samples.numbers(*PUPILS))
            lids = {EYELID: not_negative(samples.numbers(*LIDS))} if has_lids else {}
            block = Block(clock.of_samples(samples), gaze.degrees(samples), pupils_mm, "mm", lids)
            for eye, key in enumerate(VALIDITY):
                invalid = samples.among(key, ["invalid", "4"])
                block.gaze_deg[invalid, eye] = block.pupil[invalid, eye] = np.nan
            events = piece.where(piece.filled("event"))
            parts = (
                clock.of_events(events, samples),
                events.text("event"),
                events.text("event_value"),
            )
            markers = [
                Marker(float(t), f"{event} {value or ''}".strip())
                for t, event, value in zip(*parts, strict=True)
            ]
            wanted = sheet.request.wants("stimulus") and STIMULUS in sheet.keys
            yield Rows(block, {"stimulus": samples.text(STIMULUS)} if wanted else {}, markers)

    person = next(iter(first.distinct(PEOPLE[0])), None)
    return Contents("Tobii Pro Lab export", rows, gaze.screen, gaze.notes, person=person)


def _without_unit(name: str) -> str:
    """Units in column names are an option. Without it, only these two are marked."""
    name = re.sub(r"(?i)\[(DACS) (mm)\]|\[(MCS) (norm)\]", r"(\1\2\3\4)", name)
    return re.sub(r"\[[^]]*\]", "", name)


class _Timestamps:
    """The recording's timestamps, made finer by the tracker's where they are whole milliseconds."""

    def __init__(self, first: Piece) -> None:
        recorded, tracked_us = first.numbers(TIME, TRACKER_TIME).T
        # Neither 30 Hz in milliseconds nor 2000 Hz in microseconds comes near this step.
        self._ticks_per_s = 1e6 if typical_step_s(recorded) > 200 else 1e3
        offset_s = recorded[0] / 1e3 - tracked_us[0] / 1e6
        is_finer = self._ticks_per_s == 1e3 and first.unrounded(TRACKER_TIME, TIME) == TRACKER_TIME
        self._offset_s = offset_s if is_finer and np.isfinite(offset_s) else None

    def of_samples(self, samples: Piece) -> Floats:
        if self._offset_s is None:
            return self._recorded_s(samples)
        return np.asarray(samples.numbers(TRACKER_TIME)[:, 0] / 1e6 + self._offset_s)

    def of_events(self, events: Piece, samples: Piece) -> Floats:
        drift_s = self.of_samples(samples) - self._recorded_s(samples)
        return self._recorded_s(events) + (typical(drift_s) or 0.0)

    def _recorded_s(self, piece: Piece) -> Floats:
        return piece.numbers(TIME)[:, 0] / self._ticks_per_s


class _OnScreen:
    """Gaze in pixels, or else in shares of the picture or video that was shown."""

    def __init__(self, sheet: Sheet) -> None:
        self._options = sheet.request.screen
        self._in_px = not {*_points(sheet)}.isdisjoint(sheet.keys)
        self._points = _points(sheet, "" if self._in_px else "_(mcsnorm)")
        self.keys = [*self._points, *([] if self._in_px else MEDIA)]
        self.screen = Screen.resolve(self._options)
        is_placed = self._in_px or MEDIA[0] in sheet.keys or self._points[0] not in sheet.keys
        self.notes = () if is_placed else ("What was shown is taken to fill the screen.",)

    def measure(self, first: Piece) -> None:
        """The export has no screen size, but it has the same gaze in pixels and in millimetres."""
        width_px, height_px = map(typical, positive(first.numbers(*RESOLUTION)).T)
        distance_mm = typical(positive(first.numbers(*DISTANCES)))
        found = ScreenHints(distance_mm=distance_mm and round(distance_mm))
        if width_px and height_px:
            found = replace(found, size_px=(width_px, height_px))
            self.screen = Screen.resolve(self._options, found)
            xy_px = self._pixels(first).reshape(-1, 4)
            if mm_per_px := typical(positive(first.numbers(*GAZE_MM)) / positive(xy_px)):
                size_mm = (round(width_px * mm_per_px), round(height_px * mm_per_px))
                found = replace(found, size_mm=size_mm)
        self.screen = Screen.resolve(self._options, found)

    def degrees(self, samples: Piece) -> Floats:
        return self.screen.to_deg(self._pixels(samples))

    def _pixels(self, samples: Piece) -> Floats:
        points = without_zeros(samples.numbers(*self._points).reshape(-1, 2, 2))
        if self._in_px:
            return points
        media = samples.numbers(*MEDIA)[:, None]
        media = np.where(np.isnan(media), (0, 0, *self.screen.size_px), media)
        return np.asarray(media[..., :2] + points * media[..., 2:])


class _FromGlasses:
    """Gaze as a direction with x to the left and y up, or else in the scene video's pixels."""

    _VIDEO_DEG = (95, 63)  # of Glasses 3

    def __init__(self, sheet: Sheet) -> None:
        directions = [
            sheet.first_of(f"gaze_direction_{eye}_{axis}", f"gaze_point_3d_{axis}")
            for eye in EYES
            for axis in "xyz"
        ]
        self._in_px = {*directions}.isdisjoint(sheet.keys)
        self.keys = _points(sheet) if self._in_px else directions
        self.screen = None
        guess = "The scene camera is taken for that of Glasses 3. Export Gaze direction to be sure."
        self.notes = (HEAD_RELATIVE, *[guess] * self._in_px)
        self._video_px = (1920.0, 1080.0)

    def measure(self, first: Piece) -> None:
        width_px, height_px = map(typical, positive(first.numbers(*VIDEO)).T)
        self._video_px = (width_px, height_px) if width_px and height_px else self._video_px

    def degrees(self, samples: Piece) -> Floats:
        values = samples.numbers(*self.keys).reshape(len(samples), 2, len(self.keys) // 2)
        if self._in_px:
            return np.asarray((without_zeros(values) / self._video_px - 0.5) * self._VIDEO_DEG)
        values[..., 0], values[..., 2] = -values[..., 0], positive(values[..., 2])
        return direction_deg(values.reshape(-1, 3)).reshape(-1, 2, 2)


def _points(sheet: Sheet, unit: str = "") -> list[str]:
    """The columns of each eye's x and y; where an eye has none, those for both."""
    return [
        sheet.first_of(f"gaze_point_{eye}_{axis}{unit}", f"gaze_point_{axis}{unit}")
        for eye in EYES
        for axis in "xy"
    ]
