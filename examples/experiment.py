"""A frame loop that marks its trials and reads the state without ever waiting for the daemon."""

import time

import gazestate

FRAMES_PER_TRIAL = 30

with gazestate.subscribe() as gaze:
    for trial, label in enumerate(["low", "high"], start=1):
        gaze.mark(f"workload={label} trial={trial}")  # the form that `gazestate train` reads
        for _ in range(FRAMES_PER_TRIAL):
            workload = gaze.latest().workload
            time.sleep(1 / 60)  # draw here; in PsychoPy, win.flip()
        gaze.mark("workload=")
        print(f"trial {trial}: {workload.label or workload.reason}")
