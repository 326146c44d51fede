"""The pupil over a sitting, under each account of the light."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from gazestate_drivers.inputs import FixReference, Luminance, ScreenReading
from gazestate_drivers.samples import PupilUnit
from gazestate_models.features.cleaning import middle
from gazestate_models.messages import LightKnown, Reason, ReferenceStatus
from gazestate_models.pupil import STEP_S, summary
from gazestate_models.pupil.eyes import EyeMerger
from gazestate_models.pupil.series import WARM_UP_S, PupilSeries

MAX_ABSENCE_S = 5 * 60  # after a longer one the person sits otherwise, or is another
MAX_UNSEEN_S = 15.0  # longer than a glance away, or than it takes to bridge a step of the light
MAX_SCREENS = 16

MIN_LEVELS = 6
MAX_SURGE_AGE_S = 2.0
FEATURES = ("pupil_rise", "pupil_level", "pupil_trend", "pupil_surge")

Summary = tuple[dict[str, float], dict[str, Reason]]  # features, and why any has no value


@dataclass
class PupilHistory:
    """Merges the eyes, and keeps their series under each account of the light.

    A screen gets a series of its own. So until it is chosen it changes nothing, and from then on
    it is as if it had been known all along.
    """

    unit: PupilUnit = "mm"
    eyes: EyeMerger = field(default_factory=EyeMerger)
    plain: PupilSeries = field(default_factory=PupilSeries)  # in the reported light, if any
    reported: bool = False  # by an application that knows, and does not guess
    withdrawn: bool = False  # since the last step; the same value again takes that back
    screens: dict[int, PupilSeries] = field(default_factory=dict)
    named: dict[int, bool] = field(default_factory=dict)  # for each screen that is being read

    @property
    def series(self) -> PupilSeries:
        """The one that counts."""
        return self.plain if (screen := self._screen) is None else self.screens[screen]

    @property
    def light_known(self) -> LightKnown:
        if self._screen is not None:
            return "measured"
        return "unknown" if self._cd_m2 is None else "reported"

    def reset_reference(self) -> None:
        self.eyes = EyeMerger()
        for series in self._all_series:
            series.start_afresh()

    def calm_s(self, t: float, fix: FixReference) -> float:
        """How much valid pupil a reference would be fixed to."""
        return len(self.series.calm_levels(t, fix)) * STEP_S

    def fix_reference(self, t: float, fix: FixReference) -> None:
        if self.calm_s(t, fix) < fix.needed_s:
            return
        for series in self._all_series:
            if len(calm := series.calm_levels(t, fix)):
                series.fix_reference(t, middle(calm), len(calm) * STEP_S)

    def note_rests(self, t: float, rests_s: Sequence[tuple[float, float]]) -> None:
        levels = self.plain.levels
        calm = [x for start, end in rests_s for x in levels.between(t + start, t + end).tolist()]
        if len(calm) * STEP_S >= WARM_UP_S:
            self.plain.guard.go_on_from(calm)

    def set_reference(self, t: float, level: float) -> None:
        for series in self._all_series:
            series.fix_reference(t, level, valid_s=0.0)

    def report(self, t: float, luminance: Luminance) -> None:
        known = self.plain.light.cd_m2
        if luminance.cd_m2 is None:
            self.reported, self.withdrawn = False, known is not None
        elif not (luminance.guessed and self.reported):
            if known is None or (self.withdrawn and luminance.cd_m2 != known):
                self.plain.lose_track_of_light()
            self.reported, self.withdrawn = not luminance.guessed, False
            self.plain.light.report(t, luminance.cd_m2)

    def read_screen(self, t: float, reading: ScreenReading) -> None:
        if reading.cd_m2 is None:
            self.named.pop(reading.screen, None)
        elif 0 <= reading.screen <= MAX_SCREENS:
            if reading.screen not in self.screens:
                self.screens[reading.screen] = self.plain.in_other_light()
            self.named[reading.screen] = reading.named
            self.screens[reading.screen].light.report(t, reading.cd_m2)

    def change_unit(self, unit: PupilUnit) -> None:
        self.unit, self.eyes = unit, EyeMerger()
        for series in self._all_series:
            series.expect_step()

    def observe(self, t: float, levels: Sequence[float], whole_sitting: bool = False) -> None:
        """Take in one step's log diameter of each eye, NaN if it was not seen.

        For a `whole_sitting`, neither time nor an absence makes it forget a level.
        """
        if all(map(math.isnan, levels)):
            return
        if self.withdrawn:
            self.withdrawn = False
            self.plain.lose_track_of_light()
        absent = MAX_ABSENCE_S < t - self.plain.seen_t < math.inf
        if absent and not (self.series.fixed or whole_sitting):
            self.reset_reference()
        merged = self.eyes.merge(*levels)
        for series in self._all_series:
            series.observe(t, merged, keeps_all=whole_sitting)

    def summarise(self, t: float, start_t: float | None = None) -> Summary:
        """The features of the last step before `t`.

        With `start_t`, `pupil_rise` is that of the time since then alone.
        """
        t = math.floor(t / STEP_S) * STEP_S
        series = self.series
        levels, reference = series.levels, series.reference
        if reference is None:
            return {}, dict.fromkeys(FEATURES, "warming_up")
        values: dict[str, float] = {}
        unseen_s = t - series.accepted_t

        if start_t is not None:
            if levels.count_after(start_t):
                values["pupil_rise"] = summary.own_rise(levels, reference, start_t)
        elif unseen_s <= MAX_UNSEEN_S and levels.count_after(t - summary.RISE_S) >= MIN_LEVELS:
            values["pupil_rise"] = summary.rise(levels, reference, t)
        if levels.count_after(t - summary.LEVEL_S) >= MIN_LEVELS:
            level_and_trend = summary.level_and_trend(levels, reference, t)
            values["pupil_level"], values["pupil_trend"] = level_and_trend
        since_t = t - summary.LEVEL_S if start_t is None else start_t
        cause: Reason = "light_change" if series.withheld_t > since_t else "eyes_lost"
        reasons = {name: cause for name in FEATURES[:-1] if name not in values}

        if t - series.disturbed_t < STEP_S:
            reasons["pupil_surge"] = "light_change"
        elif len(levels.t) < MIN_LEVELS:
            reasons["pupil_surge"] = "warming_up"
        elif unseen_s > MAX_SURGE_AGE_S:
            reasons["pupil_surge"] = "eyes_lost"
        else:
            values["pupil_surge"] = summary.surge(levels)
        return values, reasons

    def status(self, t: float) -> ReferenceStatus:
        series, pupil = self.series, None
        if series.reference is not None:
            pupil = math.exp(series.reference + series.guard.offset + series.response.effect)
        return ReferenceStatus(
            kind="none" if pupil is None else "fixed" if series.fixed else "adaptive",
            age_s=None if series.began_t is None else t - series.began_t,
            valid_s=series.valid_s,
            warm_up_s=WARM_UP_S - series.valid_s if pupil is None else 0.0,
            pupil=pupil,
            pupil_unit=None if pupil is None else self.unit,
            luminance_cd_m2=self._cd_m2,
            screen=self._screen,
            light_gain=series.response.gain,
            light_changes=series.guard.steps,
        )

    @property
    def _cd_m2(self) -> float | None:
        series = self.series
        return None if series is self.plain and self.withdrawn else series.light.cd_m2

    @property
    def _screen(self) -> int | None:
        """The screen that counts: a named one, else the one that explains the pupil best."""
        if self.reported or not self.named:
            return None
        named = [screen for screen, is_named in self.named.items() if is_named]
        followed = [screen for screen in self.named if self.screens[screen].response.followed]
        return max(
            named or followed, key=lambda n: self.screens[n].response.explained, default=None
        )

    @property
    def _all_series(self) -> list[PupilSeries]:
        return [self.plain, *self.screens.values()]
