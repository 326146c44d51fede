"""Send a Tobii Pro tracker's gaze and eyelids to `gazestate serve push:`, until Ctrl-C.

Tobii's SDK needs Python 3.10. There, install tobii-research and websockets, and copy
service/gazestate/client.py beside this file as gazestate.py. Give the tracker's address as the
argument, or none for the first that is found. This has met a stand-in for the SDK, never a tracker.
"""

import contextlib
import sys
import time

import tobii_research as tobii

import gazestate

NEWEST_US = 50_000  # the eyelids come in a stream of their own, a little before or after the gaze
eyelids = {}


def note_eyelids(data):
    eyelids.update(data)


def relay(data):
    sample = {"t_us": data["device_time_stamp"]}
    lids = eyelids.copy()
    has_lids = lids and abs(lids["device_time_stamp"] - sample["t_us"]) < NEWEST_US
    for eye in ("left", "right"):
        # Gaze and pupil are valid separately.
        seen = data[f"{eye}_gaze_point_validity"]
        x, y = data[f"{eye}_gaze_point_on_display_area"] if seen else (None, None)
        pupil_mm = data[f"{eye}_pupil_diameter"] if data[f"{eye}_pupil_validity"] else None
        sample.update({f"{eye}_x_norm": x, f"{eye}_y_norm": y, f"{eye}_pupil_mm": pupil_mm})
        lid_seen = has_lids and lids[f"{eye}_eye_validity"]
        sample[f"{eye}_eyelid"] = lids[f"{eye}_eye_openness_value"] if lid_seen else None
    gaze.push(**sample)


trackers = [tobii.EyeTracker(sys.argv[1])] if sys.argv[1:] else tobii.find_all_eyetrackers()
if not trackers:
    sys.exit("No tracker was found. Give its address, such as tet-tcp://HOST.")
tracker = trackers[0]
screen = tracker.get_display_area()
print(
    f"Start: gazestate serve push: --screen-mm {screen.width:.0f}x{screen.height:.0f}", flush=True
)
streams = {tobii.EYETRACKER_GAZE_DATA: relay}
if getattr(tobii, "CAPABILITY_HAS_EYE_OPENNESS_DATA", None) in tracker.device_capabilities:
    streams[tobii.EYETRACKER_EYE_OPENNESS_DATA] = note_eyelids

with gazestate.subscribe() as gaze, contextlib.suppress(KeyboardInterrupt):
    for stream, callback in streams.items():
        tracker.subscribe_to(stream, callback, as_dictionary=True)
    try:
        while True:
            time.sleep(0.5)
            gaze.latest()  # raises if the daemon turns us away, which the SDK's thread would hide
    finally:
        for stream in streams:
            tracker.unsubscribe_from(stream)
