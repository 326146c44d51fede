"""How markers start and end trials."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import pairwise
from statistics import median

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_drivers.readers.text.keys import key_of
from gazestate_models.sittings.trials import AmbiguityError, Trial

PAIR = re.compile(r"([^\s=;]+)=([^\s;]*)")
NEXT_START, RECORDING_END = "the next trial's start", "the recording's end"
TOGETHER_S = 0.1  # markers that a script sends one after the other are this close
DATA_VIEWER = "!V "  # begins what EyeLink's viewer is told, at any time in a trial

# What the calibration writes. Each of its trials has an end, unless the page or the daemon died.
CALIBRATION = "calibration of "
CALIBRATION_TRIAL = re.compile(r"(workload|attention)=\S+ task=\S+ trial=\d+")
CALIBRATION_REMARKS = ("rating ", "result ")
CALIBRATION_PRACTICE = "practice "

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
ENDING = re.compile(
    r"(trial|task|block)?(end(ed)?|stop(ped)?|done|finish(ed)?|offset|result)(trial)?"
)
RESTS = {"rest", "pause", "break", "iti", "isi", "fixation", "baseline", "blank", "off"}

LabelOf = Callable[[str], str | None]  # a label for a start, "" for an end, and else None


def pairs(text: str) -> dict[str, str]:
    """The `KEY=VALUE` words of a marker."""
    return {key_of(key): value for key, value in PAIR.findall(text)}


def from_markers(markers: Sequence[Marker], label_of: LabelOf, end_s: float) -> list[Trial]:
    """The trials that were run to their end."""
    return [trial for trial in attempts(markers, label_of, end_s) if not trial.flaw]


def attempts(markers: Sequence[Marker], label_of: LabelOf, end_s: float) -> list[Trial]:
    """Every trial that was started, whole or with a flaw. `label_of` sees the markers in order."""
    is_calibration = any(each.text.startswith(CALIBRATION) for each in markers)
    if is_calibration:
        markers = [each for each in markers if not each.text.startswith(CALIBRATION_REMARKS)]
    edges = [(each, label) for each in markers if (label := label_of(each.text)) is not None]
    last = Marker(max([end_s, *(each.t for each, _ in edges)]), "")
    trials = []
    for (start, label), (end, next_label) in pairwise([*edges, (last, "")]):
        if not label:
            continue
        ended_by = RECORDING_END if end is last else NEXT_START if next_label else repr(end.text)
        columns = pairs(start.text) | {"marker": start.text}
        trial = Trial(start.t, end.t, label, columns, ended_by=ended_by)
        starts_over = "trial" in columns and end.text == start.text
        if starts_over or pairs(end.text).get("void") == "true":
            trial = replace(trial, flaw="void")
        elif is_calibration and start.text.startswith(CALIBRATION_PRACTICE):
            trial = replace(trial, flaw="practice")
        elif is_calibration and CALIBRATION_TRIAL.fullmatch(start.text) and not _has_end(trial):
            trial = replace(trial, flaw="never_ended")
        trials.append(trial)
    return _flagging_lost_ends(trials)


def by_pairs(markers: Sequence[Marker], keys: Sequence[str], end_s: float) -> list[Trial]:
    """`KEY=LEVEL` sets a factor and `KEY=` clears it. A trial lasts while all stay as they are.

    An empty first word of a start ends it too, as `load=` ends `load=high task=dual`.
    """
    sent = [pairs(each.text) for each in markers]
    if not any(keys[0] in words for words in sent):
        return []
    levels = {key: "" for key in keys if any(key in words for words in sent)}
    first_words = {next(iter(words)) for words in sent if keys[0] in words}

    def label_of(text: str) -> str | None:
        words = pairs(text)
        if words.keys().isdisjoint(levels):
            return "" if any(words.get(key) == "" for key in first_words) else None
        levels.update({key: words[key] for key in levels.keys() & words})
        return levels[keys[0]] if all(levels.values()) else ""

    trials = attempts(markers, label_of, end_s)
    if len(levels) == 1:
        return trials
    # Between two markers that each set one factor, half of the levels are still the old ones.
    return [trial for trial in trials if trial.end_s - trial.start_s > TOGETHER_S]


def by_start(markers: Sequence[Marker], start: str, end: str | None, end_s: float) -> list[Trial]:
    """Each trial is labelled with its start marker's text."""

    def label_of(text: str) -> str | None:
        if end and fnmatchcase(text, end):
            return ""
        return text if fnmatchcase(text, start) else None

    return attempts(markers, label_of, end_s)


def by_globs(
    markers: Sequence[Marker], labels: Mapping[str, str], end: str | None, end_s: float
) -> list[Trial]:
    """`labels` are by glob. Without an `end`, any marker ends a trial, unless that is in doubt."""

    def label_of(text: str) -> str | None:
        matched = {label for glob, label in labels.items() if fnmatchcase(text, glob)}
        if len(matched) > 1:
            raise GazestateError(
                f"the marker {text!r} matches both {' and '.join(sorted(matched))}. "
                "Make the --marker patterns narrower."
            )
        if matched:
            return matched.pop()
        if end is None and text.startswith(DATA_VIEWER):
            return None
        return "" if fnmatchcase(text, end or "*") else None

    trials = attempts(markers, label_of, end_s)
    if end is None:
        _refuse_doubtful_ends(trials, markers, end_s)
    return trials


class MarkedValues:
    """What the markers `KEY=VALUE` say of one key through a recording."""

    def __init__(self, markers: Sequence[Marker], key: str) -> None:
        sent = [(each.t, words[key]) for each in markers if key in (words := pairs(each.text))]
        self._times_s = [t for t, _ in sent]
        self._values = ["", *(value for _, value in sent)]

    def throughout(self, trial: Trial) -> str:
        """Empty if there is none, or if it changes within the trial."""
        first = bisect_right(self._times_s, trial.start_s + TOGETHER_S)
        last = max(first, bisect_left(self._times_s, trial.end_s - TOGETHER_S))
        values = set(self._values[first : last + 1]) - {""}
        return values.pop() if len(values) == 1 else ""


def _has_end(trial: Trial) -> bool:
    return trial.ended_by not in (NEXT_START, RECORDING_END)


def _flagging_lost_ends(trials: list[Trial]) -> list[Trial]:
    """Where most trials and both neighbours have an end marker, one without was broken off."""
    has_end = [_has_end(trial) for trial in trials]
    if 2 * sum(has_end) <= len(trials):
        return trials
    before, after = [True, *has_end[:-1]], [*has_end[1:], True]
    return [
        replace(trial, flaw=trial.flaw or "never_ended") if earlier and later and not own else trial
        for trial, earlier, own, later in zip(trials, before, has_end, after, strict=True)
    ]


def _refuse_doubtful_ends(trials: list[Trial], markers: Sequence[Marker], end_s: float) -> None:
    """An application's own markers fall inside trials, and would cut them short.

    Ends are believed if they say that they are ends, or if one marker ends every trial late.
    """
    nexts_s = [*(trial.start_s for trial in trials[1:]), end_s]
    cut = [(trial, t) for trial, t in zip(trials, nexts_s, strict=False) if _has_end(trial)]
    if not cut:
        return
    endings_s = [each.t for each in markers if _is_ending(each.text)]
    shares_to_next, shares_to_ending = [], []
    for trial, next_s in cut:
        later_s = endings_s[bisect_right(endings_s, trial.end_s) : bisect_right(endings_s, next_s)]
        shares_to_next.append(_share(trial, next_s))
        shares_to_ending.append(_share(trial, later_s[0]) if later_s else 1)

    unclear = [trial for trial, _ in cut if not _says_it_ends(trial.ended_by)]
    if unclear:
        ends = {re.sub(r"\d+", "", trial.ended_by) for trial in trials} - {RECORDING_END}
        is_sure = len(ends) == 1 and median(shares_to_ending) == 1 and median(shares_to_next) > 0.5
    else:
        is_sure = median(shares_to_ending) > 0.5
    if not is_sure:
        trial = (unclear or [cut[0][0]])[0]
        raise AmbiguityError(
            f"the marker {trial.ended_by} comes {trial.end_s - trial.start_s:.3g} s into the trial "
            f"{trial.columns['marker']!r}, and may not be its end. Say which markers end a trial "
            'with --end-marker GLOB: "*" is any, and "none" runs each trial until the next.'
        )


def _share(trial: Trial, until_s: float) -> float:
    """The trial's share of the time from its start until then."""
    if until_s <= trial.end_s:
        return 1
    return (trial.end_s - trial.start_s) / (until_s - trial.start_s)


def _is_ending(text: str) -> bool:
    words = map(str.lower, WORD.findall(text))
    return "" in pairs(text).values() or any(map(ENDING.fullmatch, words))


def _says_it_ends(quoted: str) -> bool:
    text = quoted[1:-1]
    words = {word.lower() for word in WORD.findall(text)} - {"start", "onset", "stim", "stimulus"}
    return _is_ending(text) or (bool(words) and words <= RESTS)
