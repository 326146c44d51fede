"""As much of Tobii's SDK as the relay uses. Its tracker plays the samples in ./samples.json."""

import json
import threading
from pathlib import Path
from types import SimpleNamespace

EYETRACKER_GAZE_DATA = "eyetracker_gaze_data"
EYETRACKER_EYE_OPENNESS_DATA = "eyetracker_eye_openness_data"
CAPABILITY_HAS_EYE_OPENNESS_DATA = "capability_has_eye_openness_data"


class EyeTracker:
    def __init__(self, address):
        self.address = address
        self.samples = json.loads(Path("samples.json").read_text())
        self.streams = {stream for stream, _ in self.samples}
        has_eyelids = EYETRACKER_EYE_OPENNESS_DATA in self.streams
        self.device_capabilities = (CAPABILITY_HAS_EYE_OPENNESS_DATA,) * has_eyelids
        self.callbacks = {}

    def get_display_area(self):
        return SimpleNamespace(width=527.04, height=296.46)

    def subscribe_to(self, stream, callback, as_dictionary=False):
        assert stream in self.streams and as_dictionary
        self.callbacks[stream] = callback
        if self.callbacks.keys() == self.streams:
            input()  # the test says when the person sits down
            threading.Thread(target=self.play).start()

    def play(self):
        for stream, data in self.samples:
            self.callbacks[stream](data)

    def unsubscribe_from(self, stream, callback=None):
        del self.callbacks[stream]
        if not self.callbacks:
            print("unsubscribed")


def find_all_eyetrackers():
    return (EyeTracker("stand-in"),)
