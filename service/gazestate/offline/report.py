"""`analyze --report`: the dashboard's views of a recording, as one HTML file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from gazestate.offline.replay import Rerun
from gazestate.outputs.signal_messages import images_message, samples_message
from gazestate.web.assets import inline_head, inline_modules, render
from gazestate_drivers.geometry import ScreenHints
from gazestate_drivers.inputs import Item
from gazestate_drivers.samples import Block
from gazestate_models import features
from gazestate_models.engine import WINDOW_S
from gazestate_models.engine.offline import windows_at
from gazestate_models.messages import Estimate, MarkerMessage, Message, StateMessage
from gazestate_models.sittings.labelling import from_column
from gazestate_models.sittings.survey import Survey

# Past these, every other point is left out, so that neither memory nor the file keeps growing.
MAX_SAMPLES = 100_000
MAX_STATES = 20_000
MAX_MARKERS = 5000
MAX_LABELS = 100  # of a column
MOMENTS = 12  # windows whose features and images are kept


class Report:
    """Collects what a replay's engine is given and gives."""

    def __init__(self, replay: Rerun, path: Path, screen: ScreenHints) -> None:
        self._replay, self._recording, self._engine = replay, replay.recording, replay.engine
        self._survey = Survey.read(path, screen, held_samples=0)  # for the label columns
        self._samples = Block.missing(np.empty(0))
        self._sample_count, self._sample_stride, self._seen_count = 0, 1, 0
        self._states: list[StateMessage] = []
        self._state_count, self._state_stride = 0, 1
        self._tallies: dict[str, _Tally] = {}
        self._markers: list[MarkerMessage] = []
        self._marker_count = 0
        self._end_s = 0.0

    def messages(self) -> Iterator[Message]:
        """The replay's, which the report takes note of as they pass."""
        for message in self._replay.messages(self._items()):
            if message["type"] == "state":
                self._add_state(message)
            elif message["type"] == "marker":
                self._marker_count += 1
                if self._marker_count <= MAX_MARKERS:
                    self._markers.append(message)
            yield message

    def _items(self) -> Iterator[Item]:
        for item in self._replay.items():
            if isinstance(item, Block) and len(item):
                self._add_samples(item)
            yield item

    def html(self) -> str:
        times_s = [state["t"] for state in self._states]
        qualities = [state["quality"] for state in self._states]
        data = {
            "end_s": self._end_s,
            "sample_count": self._sample_count,
            "stride": self._sample_stride,
            "valid": self._seen_count / max(self._sample_count, 1),
            "rate_hz": np.median([q["rate_hz"] for q in qualities if q["rate_hz"]] or [0]).item(),
            "samples": samples_message(self._samples, self._origin_t),
            "quality": {"t": times_s, "valid": [quality["valid"] for quality in qualities]},
            "states": {name: self._history(name) for name in self._tallies},
            "labels": _label_columns(self._survey),
            "markers": sorted(self._markers, key=lambda marker: marker["t"]),
            "marker_count": self._marker_count,
            "models": {state: model.card for state, model in self._engine.models.items()},
            "moments": self._moments(),
        }
        return render(
            "report.html",
            # A file name need not be valid Unicode.
            name=self._recording.path.name.encode(errors="replace").decode(),
            format=self._recording.format,
            notes=self._recording.notes,
            head=inline_head("views/views.css", "views/report.css"),
            modules=inline_modules("views"),
            # Without a `<`, no text can end the script element that holds it.
            data=to_json(data, inf_nan_mode="null").decode().replace("<", r"\u003c"),
        )

    @property
    def _origin_t(self) -> float:
        return self._survey.origin_t

    def _add_samples(self, block: Block) -> None:
        self._end_s = max(self._end_s, float(block.t[-1]) - self._origin_t)
        seen = np.isfinite(block.pupil).any(1) | np.isfinite(block.gaze_deg).any((1, 2))
        self._seen_count += int(seen.sum())
        kept = block[-self._sample_count % self._sample_stride :: self._sample_stride]
        self._sample_count += len(block)
        self._samples = Block.join([kept] if not len(self._samples) else [self._samples, kept])
        while len(self._samples) > MAX_SAMPLES:
            self._samples, self._sample_stride = self._samples[::2], 2 * self._sample_stride

    def _add_state(self, state: StateMessage) -> None:
        self._end_s = max(self._end_s, state["t"])
        for name, estimate in state["states"].items():
            self._tallies.setdefault(name, _Tally()).add(estimate)
        if self._state_count % self._state_stride == 0:
            self._states.append(state)
        self._state_count += 1
        if len(self._states) > MAX_STATES:
            self._states, self._state_stride = self._states[::2], 2 * self._state_stride

    def _history(self, name: str) -> dict[str, Any]:
        estimates = {s["t"]: s["states"][name] for s in self._states if name in s["states"]}
        runs: list[dict[str, Any]] = []
        for t, estimate in estimates.items():
            if runs:
                runs[-1]["to"] = t
            if not runs or runs[-1]["label"] != estimate["label"]:
                runs.append({"from": t, "to": t, "label": estimate["label"]})
        scores = [estimate["score"] for estimate in estimates.values()]
        outcomes = [[each["label"], each["reason"]] for each in estimates.values()]
        history = {"t": list(estimates), "score": scores, "outcome": outcomes, "runs": runs}
        return history | self._tallies[name].summary()

    def _moments(self) -> list[dict[str, Any]]:
        """Spread over the samples and not over time, so that none falls into a gap."""
        t = self._samples.t - self._origin_t
        ends_s = (
            np.quantile(t, np.linspace(0, 1, MOMENTS + 1)[1:], method="lower") if len(t) else [0]
        )
        return [
            {
                "t": window.end_t,
                "images": images_message(window),
                "features": {
                    name: value
                    for set_name in features.SETS
                    for name, value in features.compute(window, set_name).items()
                },
            }
            for window in windows_at(self._replay.items(), map(float, ends_s), WINDOW_S)
        ]


def _label_columns(survey: Survey) -> dict[str, list[dict[str, Any]]]:
    """The stretches of each column that names a few conditions, rather than measuring something."""
    return {
        key: [
            {"from": each.start_s, "to": each.end_s, "label": each.label}
            for each in from_column(survey, key)
        ]
        for key, column in survey.columns.items()
        if 0 < len(set(column.texts) - {""}) <= MAX_LABELS and len(column.rows) <= MAX_MARKERS
        if len(survey.t) * survey.step_s >= len(column.rows) - 1  # a second each, on average
    }


class _Tally:
    """Counts every estimate of one state, also those that the plots leave out."""

    def __init__(self) -> None:
        self._outcomes: Counter[tuple[str | None, str | None]] = Counter()
        self._score_sum, self._answers = 0.0, 0

    def add(self, estimate: Estimate) -> None:
        self._outcomes[estimate["label"], estimate["reason"]] += 1
        if estimate["score"] is not None:
            self._score_sum += estimate["score"]
            self._answers += 1

    def summary(self) -> dict[str, Any]:
        total = self._outcomes.total()
        return {
            "mean_score": self._score_sum / self._answers if self._answers else None,
            "shares": [
                {"label": label, "reason": reason, "share": count / total}
                for (label, reason), count in self._outcomes.most_common()
            ],
        }
