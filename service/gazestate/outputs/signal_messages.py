"""The `samples` and `images` messages, made only while somebody subscribes."""

import base64
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from gazestate_drivers.samples import EYES, Block, PupilUnit
from gazestate_models import features
from gazestate_models.card import Images
from gazestate_models.engine.abstention import MIN_RATE_HZ
from gazestate_models.features.window import Window

MAX_IMAGE_RATE_HZ = 500

Trace = list[float | None]


class SamplesMessage(TypedDict):
    """Samples as the source gave them, a column each. Null is missing."""

    type: Literal["samples"]
    t: list[float]
    left_x_deg: Trace
    left_y_deg: Trace
    right_x_deg: Trace
    right_y_deg: Trace
    left_pupil: Trace
    right_pupil: Trace
    left_eyelid: NotRequired[Annotated[Trace, Field(description="If the source has eyelids.")]]
    right_eyelid: NotRequired[Trace]
    pupil_unit: PupilUnit
    luminance_cd_m2: Annotated[float | None, Field(description="As the engine now knows it.")]


class ImagesMessage(TypedDict):
    type: Literal["images"]
    t: float
    size: int
    names: list[str]
    pixels: Annotated[str, Field(description="Base64 of a byte a pixel, by image and then row.")]


def samples_message(block: Block, origin_t: float, cd_m2: float | None = None) -> dict[str, Any]:
    message = {"type": "samples", "t": (block.t - origin_t).round(6).tolist()}
    gaze_deg, pupil = block.gaze_deg.round(3), block.pupil.round(4)
    for index, eye in enumerate(EYES):
        message[f"{eye}_x_deg"], message[f"{eye}_y_deg"] = gaze_deg[:, index].T.tolist()
        message[f"{eye}_pupil"] = pupil[:, index].tolist()
        for name, values in block.channels.items():
            message[f"{eye}_{name}"] = values[:, index].round(4).tolist()
    return message | {"pupil_unit": block.pupil_unit, "luminance_cd_m2": cd_m2}


def images_message(window: Window) -> ImagesMessage | None:
    """The window's Imaging Time Series, or None without gaze."""
    if "gaze" not in window.signals or window.rate_hz < MIN_RATE_HZ:
        return None
    spec = Images(kind="its", rate_hz=min(round(window.rate_hz), MAX_IMAGE_RATE_HZ))
    levels = np.nan_to_num(features.images(window, spec)).clip(-1, 1) * 127.5 + 127.5
    return {
        "type": "images",
        "t": round(window.end_t, 6),
        "size": spec.size,
        "names": [*features.IMAGE_NAMES],
        "pixels": base64.b64encode(levels.round().astype(np.uint8).tobytes()).decode(),
    }
