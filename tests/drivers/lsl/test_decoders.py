import math
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_drivers.driver import to_blocks
from gazestate_drivers.errors import SourceError
from gazestate_drivers.lsl.channels import Channel, channels_from_xml
from gazestate_drivers.lsl.decoders import choose_decoder
from gazestate_drivers.samples import EYELID
from gazestate_drivers.source import SourceStatus
from tests.devices import NO_HINTS

NAN = math.nan
CORNER = [22.22, 12.95]  # the default screen's bottom right
NOWHERE = [NAN, NAN]


def labelled(labels, **fields):
    return [Channel.of({"label": label, **fields}) for label in labels.split()]


def decode(name, channels, rows, users_map=None):
    decoder = choose_decoder(name, channels, NO_HINTS, SourceStatus(name), users_map)
    readings = [each for n, row in enumerate(rows) for each in decoder.read(n / 200, row)]
    return to_blocks(decoder.assemble(sorted(readings, key=itemgetter(0))))


def per_eye(labels):
    return " ".join(label.format(eye) for eye in ("left", "right") for label in labels.split())


def xyz(*stems):
    return " ".join(f"{stem}{axis}" for stem in stems for axis in "xyz")


DIAMETERS = "diameter0_2d diameter1_2d diameter0_3d diameter1_3d"
CORE = labelled(f"confidence norm_pos_x norm_pos_y {xyz('gaze_point_3d_')} {DIAMETERS}")
NEON_EYE = f"PupilDiameter {xyz('EyeballCenter', 'OpticalAxis')}"
SCREENS = per_eye("Screen_X_{} Screen_Y_{}")
SMI_SDK = f"{SCREENS} {per_eye('Diameter_{}')} {per_eye('EyePosition_X_{} EyePosition_Z_{}')}"
TOBII = per_eye("{}_gaze_point_on_display_area_0 {}_gaze_point_on_display_area_1 {}_pupil_diameter")
VR = f"{xyz('GazeRayDirection')} GazeRayIsValid {per_eye('Is{}EyeBlinking')}"

# The stream's name and channels, one row, and its gaze, pupils and unit.
STREAMS = {
    "Pupil Capture": (
        ("pupil_capture", CORE, [1, 0, 0, 5, 0, 5, 40, 50, 4, 5]),
        ([45, 0], [45, 0], [5, 4], "mm"),
    ),
    "Pupil Capture after a 2D calibration": (
        ("pupil_capture", CORE, [1, 0.5, 1, NAN, NAN, NAN, 40, NAN, NAN, NAN]),
        (NOWHERE, [0, -26], [NAN, 40], "px"),
    ),
    "Pupil Capture's pupils only": (
        (
            "p",
            labelled(f"confidence norm_pos_x norm_pos_y {DIAMETERS}"),
            [1, 0, 0, NAN, 50, NAN, 5],
        ),
        (NOWHERE, NOWHERE, [5, NAN], "mm"),
    ),
    "Neon": (
        (
            "Lab_Neon Gaze",
            labelled(f"x y {NEON_EYE} {NEON_EYE}"),
            [1600, 600, 3, *[0] * 6, 4, *[0] * 6],
        ),
        ([51.5, 0], [51.5, 0], [3, 4], "mm"),
    ),
    "Invisible": (
        ("pupil_labs_Gaze", labelled("x y", metatype="ScreenX", unit="pixels"), [1088, 540]),
        ([41, 0], [41, 0], NOWHERE, "mm"),
    ),
    "SMI RED by its SDK": (
        ("iViewX", labelled(SMI_SDK), [1920, 1080, 0, 0, 3.5, 0, -30, 650, 30, 650]),
        (CORNER, NOWHERE, [3.5, NAN], "mm"),
    ),
    "SMI Hi-Speed by its SDK": (
        ("iViewX", labelled(SMI_SDK, unit="pixels"), [1920, 1080, 960, 540, 8, 7, 0, 0, 0, 0]),
        (CORNER, [0, 0], [8, 7], "px"),
    ),
    "SMI by UDP": (
        (
            "iViewX",
            labelled(f"{SCREENS} {per_eye('Diameter_X_{} Pupil_X_{} Confidence_{}')}"),
            [1920, 1080, 0, 0, 480, 9000, 1, 0, 9000, 1],
        ),
        (CORNER, NOWHERE, [15, NAN], "px"),
    ),
    "SMI glasses": (
        (
            "iViewNG-Gaze",
            labelled(f"{SCREENS} {per_eye('PupilRadius_{}')}"),
            [1280, 480, 0, 0, 2, 0],
        ),
        ([30, 0], NOWHERE, [4, NAN], "mm"),
    ),
    "SMI script": (
        (
            "SMI_Raw",
            labelled(f"timestamp {per_eye('{}GazeX {}GazeY {}Diam')}", unit="millimetres"),
            [5, 960, 540, 3, 1920, 1080, 4],
        ),
        ([0, 0], CORNER, [3, 4], "mm"),
    ),
    "Tobii Pro": (
        ("Tobii", labelled(per_eye("{}_x {}_y {}_pupil")), [1, 1, 3, NAN, NAN, NAN]),
        (CORNER, NOWHERE, [3, NAN], "mm"),
    ),
    "Tobii's labels in pixels": (
        ("x", labelled(per_eye("{}_x {}_y {}_pupil"), unit="pixels"), [1920, 1080, 30, 0, 0, 0]),
        (CORNER, NOWHERE, [30, NAN], "px"),
    ),
    "Tobii script": (
        ("Tobii", labelled(TOBII), [1, 1, 3, 0.5, 0.5, 4]),
        (CORNER, [0, 0], [3, 4], "mm"),
    ),
    "Tobii consumer": (
        ("tobii_gaze", labelled("x y", unit="normalized"), [1, 1]),
        (CORNER, CORNER, NOWHERE, "mm"),
    ),
    "EyeLink": (
        (
            "EyeLink",
            labelled(f"{per_eye('{}EyeX {}EyeY')} {per_eye('{}PupilArea')}"),
            [1920, 1080, -32768, -32768, 100 * math.pi, 0],
        ),
        (CORNER, NOWHERE, [20, NAN], "au"),
    ),
    "VR headset": (
        ("Unity.TobiiGaze", labelled(VR), [0, 1, 1, 1, 0, 1]),
        ([0, -45], NOWHERE, NOWHERE, "mm"),
    ),
    "XDF meta-data": (
        (
            "any",
            [
                Channel("a", "right", "pupilx", "pixels"),
                Channel("a", "right", "screeny", "degrees"),
                Channel("a", "right", "screenx", "degrees"),
                Channel("a", "right", "radius", "mm"),
                Channel("a", "left", "diameter", "mm"),
                Channel("a", "left", "confidence"),
            ],
            [99, 2, 1, 2, 3, 0.1],
        ),
        (NOWHERE, [1, 2], [NAN, 4], "mm"),
    ),
}


@pytest.mark.parametrize(("stream", "expected"), STREAMS.values(), ids=STREAMS)
def test_what_real_outlets_publish(stream, expected):
    name, channels, row = stream
    (block,) = decode(name, channels, [row])
    np.testing.assert_allclose([*block.gaze_deg[0], block.pupil[0]], expected[:3], atol=0.01)
    assert block.pupil_unit == expected[3]


TITTA_LIDS = [
    Channel(f"{label}.eye_openness.{eye}_eye", eye, kind)
    for eye in ("left", "right")
    for label, kind in (("available", "availableflag"), ("diameter", "eyeliddistance"))
]


@pytest.mark.parametrize(
    ("name", "channels", "row", "roles"),
    [
        ("Tobii_gaze", TITTA_LIDS, [1, 9, 1, 0], None),
        ("a", labelled(f"{TOBII} {per_eye('{}_eye_openness_value')}"), [1] * 6 + [9, 0], None),
        ("a", labelled("right_eyelid left_eyelid"), [0, 9], None),
        ("a", labelled("a b"), [0, 9], {"left_eyelid": "b", "right_eyelid": "0"}),
        ("a_Neon Gaze", labelled("x y EyelidAperture EyelidAperture"), [1, 1, 9, -0.1], None),
    ],
)
def test_eyelids(name, channels, row, roles):
    (block,) = decode(name, channels, [row], roles)
    assert block.channel(EYELID).tolist() == [[9, 0]]


def test_a_users_map_overrules_the_labels():
    roles = {"both_x_deg": "Y", "both_y_deg": "0", "left_pupil_radius": "size"}
    (block,) = decode("a_Gaze", labelled("x y size"), [[1, 2, 3]], roles)
    np.testing.assert_equal([*block.gaze_deg[0], block.pupil[0]], [[2, 1], [2, 1], [6, NAN]])


@pytest.mark.parametrize(
    ("roles", "cause"),
    [
        (None, "No channel is recognised.*It has 0 a, 1 b, 2 b"),
        ({"left_pupil_mm": "b"}, "No single channel is called 'b'"),
        ({"left_pupil_mm": "3"}, "No single channel"),
        ({"left_pupil_mm": "0", "right_pupil_px": "1"}, "different units"),
    ],
)
def test_channels_that_make_no_sense_are_listed(roles, cause):
    with pytest.raises(SourceError, match=cause):
        decode("any", labelled("a b b"), [], roles)


def test_undescribed_channels_are_blank():
    xml = (
        "<info><desc><channels><channel><label> X </label><eye/></channel></channels></desc></info>"
    )
    assert channels_from_xml(xml, 2) == [Channel("x"), Channel()]


@pytest.mark.parametrize("stream", [stream for stream, _ in STREAMS.values()], ids=STREAMS)
@given(values=st.lists(st.floats() | st.floats(0, 5), min_size=48, max_size=48))
def test_no_value_breaks_a_decoder(stream, values):
    name, channels, _ = stream
    rows = [values[at : at + len(channels)] for at in (0, 16, 32)]
    for block in decode(name, channels, rows):
        assert (np.diff(block.t) > 0).all()
        assert not (block.pupil <= 0).any()
