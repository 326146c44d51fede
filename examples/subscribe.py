"""Print each change of workload. Start `gazestate demo` first."""

import gazestate

before = None
for state in gazestate.subscribe():
    now = state.workload.label or f"unknown ({state.workload.reason})"
    if now != before:
        print(f"workload: {now}", flush=True)
    before = now
