"""Works the Python client by the commands that tests/clients/remote.py lists."""

import csv
import json
import sys
import threading
import time
from pathlib import Path

import gazestate

gaze = gazestate.subscribe()
ages_s = [0.0]
entered = 0


def note(state, now):
    if state.unix is not None:
        ages_s[0] = max(ages_s[0], now - state.unix)


def poll():
    while True:
        now = time.time()
        note(gaze.latest(), now)
        time.sleep(0.001)


def loop():
    now = time.time()
    for state in gaze:
        note(state, now)
        now = time.time()


for follow in (poll, loop):
    threading.Thread(target=follow, daemon=True).start()

for line in sys.stdin:
    command, _, argument = line.rstrip("\n").partition(" ")
    if command == "mark":
        gaze.mark(argument)
    elif command == "mark_earlier":
        now = time.perf_counter()
        gaze.mark("now", now)
        gaze.mark("earlier", now - float(argument))
    elif command == "light":
        gaze.report_luminance(None if argument == "none" else float(argument))
    elif command == "regions":
        gaze.set_regions(json.loads(argument))
    elif command == "session":
        name, group = argument.split()
        gaze.begin_session(name, group=group)
    elif command == "push":
        for row in csv.DictReader(Path(argument).read_text().splitlines()):
            gaze.push(**{name: cell or None for name, cell in row.items()})
    elif command == "sleep":
        time.time = lambda awake=time.time, slept_s=float(argument): awake() + slept_s
    state = gaze.latest()
    entered += sum(event["event"] == "enter" for event in gaze.events())
    seen = {
        "t": state.t,
        "light": state.light,
        "workload": state.workload.label,
        "effort": state.effort.label,
        "attention": state.attention.label,
        "presence": state.presence.label,
        "drowsiness": state.drowsiness.label,
        "x": state.gaze and state.gaze.x,
        "region": gaze.region,
        "entered": entered,
        "oldest_s": ages_s[0],
        "error": gaze.error,
        "dropped_samples": gaze.dropped_samples,
    }
    print(json.dumps(seen), flush=True)
