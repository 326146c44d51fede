"""A task that adapts its difficulty to workload, and its yoked control.

    gazestate serve SOURCE --data-dir .           # which records to ./recordings
    python adaptive_task.py p01                   # adapts to p01's own workload
    python adaptive_task.py p02 --yoked-to p01    # is served p01's labels, and records its own

docs/adaptive-study.md takes it from simulated participants to the report.
"""

import argparse
import random
import time
from pathlib import Path

import gazestate

REST_S, TRIAL_S, TRIALS = 30, 20, 4
EASIEST, HARDEST = 1, 7


def run_task(gaze, name, partners_labels):
    """Both groups run this. For a yoked one, the daemon serves other labels than its own."""
    present(gaze, name, level=0, duration_s=REST_S)
    gaze.request("POST", "/v1/reference", {"kind": "fixed", "calm_s": REST_S})
    level, label = 3, "medium"
    for trial in range(TRIALS):
        if partners_labels:
            gaze.request(
                "POST", "/v1/force", {"state": "workload", "label": partners_labels[trial]}
            )
        gaze.mark(f"half={'first' if trial < TRIALS / 2 else 'second'} level={level}")
        present(gaze, name, level, TRIAL_S)
        label = gaze.latest().workload.label or label  # without an answer, the last one stands
        gaze.mark("half=")  # ends the trial
        gaze.mark(f"served={label}")
        print(f"Trial {trial + 1}: level {level}, workload {label}")
        level = max(level - 1, EASIEST) if label == "high" else min(level + 1, HARDEST)


def present(gaze, name, level, duration_s):
    """Put your own task here. Level 0 is the rest."""
    if gaze.request("GET", "/v1/status")["source"]["simulated"]:
        skill = random.Random(name).uniform(1, 4)
        load = min(max((level - skill) / 3, 0), 1)
        gaze.request("PATCH", "/v1/simulator", {"load": load})
    end_t = now_t(gaze) + duration_s
    while now_t(gaze) < end_t:
        time.sleep(1 / 60)  # draw here; in PsychoPy, win.flip()


def now_t(gaze):
    """On the daemon's clock, so that a rehearsal can run faster than life."""
    for _ in range(100):
        if (t := gaze.latest().t) is not None:
            return t
        time.sleep(0.1)
    raise SystemExit("The daemon is gone.")


def labels_served_to(partner, folder):
    """One for each trial, from the markers in the partner's newest recording."""
    recordings = sorted(folder.glob(f"{partner}_*.xdf"))
    texts = gazestate.read(recordings[-1]).markers["marker"] if recordings else []
    labels = [text.removeprefix("served=") for text in texts if text.startswith("served=")]
    if len(labels) != TRIALS:
        raise SystemExit(f"{folder} has no whole recording of {partner}. Run them first.")
    return labels


parser = argparse.ArgumentParser(description="Run one participant.")
parser.add_argument("name")
parser.add_argument("--yoked-to", metavar="NAME")
parser.add_argument("--recordings", type=Path, default="recordings", metavar="DIR")
args = parser.parse_args()

labels = labels_served_to(args.yoked_to, args.recordings) if args.yoked_to else None
with gazestate.subscribe() as gaze:
    group = "yoked" if labels else "adaptive"
    gaze.begin_session(args.name, group=group, pair=args.yoked_to or args.name)
    try:
        if not gaze.request("GET", "/v1/status")["recording"]["active"]:
            gaze.request("POST", "/v1/recording")
        run_task(gaze, args.name, labels)
    finally:
        gaze.request("DELETE", "/v1/session")  # closes the recording, and ends the forcing
