"""Whether the person looks at the screen, looks beside it, or has gone."""

from dataclasses import dataclass, field

from gazestate_drivers.geometry import Screen
from gazestate_models.features.window import Window
from gazestate_models.gaze.served import RuleLabel
from gazestate_models.messages import Estimate, Reason

LABELS = ("on_screen", "off_screen", "away")
AWAY_S = 5.0  # longer than a glance at the keyboard, for which a remote tracker loses the eyes
MIN_SENT_S = AWAY_S - 0.5  # of that time, the tracker must have been sending
LOOK_STEP_S = 0.25
LOOKS = 4  # so many in a row change the label, which takes a second
# Trackers are least accurate at the screen's edge. The two margins differ against flicker.
LEAVING_DEG, RETURNING_DEG = 2.0, 1.0
# Of `AWAY_S`: trackers now and then take something else for an eye.
GONE_SHARE, BACK_SHARE = 0.02, 0.06


@dataclass
class Whereabouts:
    looks: list[bool] = field(default_factory=list)  # whether the latest were on the screen
    last_look_t: float = 0.0
    on_screen: bool = True
    served: RuleLabel = field(default_factory=RuleLabel)

    def see(self, t: float, at_deg: complex, screen: Screen) -> None:
        """The gaze's place, at each `LOOK_STEP_S` at which it has one."""
        if t - self.last_look_t > AWAY_S:
            self.looks.clear()
        half_width_deg, half_height_deg = screen.half_size_deg
        beside_deg = max(abs(at_deg.real) - half_width_deg, abs(at_deg.imag) - half_height_deg)
        is_on = beside_deg <= (LEAVING_DEG if self.on_screen else RETURNING_DEG)
        self.looks.append(is_on)
        del self.looks[:-LOOKS]
        self.last_look_t = t
        if self.on_screen not in self.looks:
            self.on_screen = is_on

    def estimate(self, window: Window, lid_open_t: float | None, lacking: Reason) -> Estimate:
        """For a window of `AWAY_S`. `lacking` is the reason, should there be no look to go by."""
        t = window.end_t
        if window.disconnected:
            return self.served.abstain("disconnected")
        if self._is_gone(window, lid_open_t):
            shares = {"on_screen": 0.0, "off_screen": 0.0, "away": 1.0}
            return self.served.answer(t, "away", 0.0, shares, [])
        if lacking == "no_screen" or not self.looks or t - self.last_look_t > AWAY_S:
            return self.served.abstain(lacking)
        score = round(self.looks.count(True) / len(self.looks), 2)
        shares = {"on_screen": score, "off_screen": round(1 - score, 2), "away": 0.0}
        label = "on_screen" if self.on_screen else "off_screen"
        return self.served.answer(t, label, score, shares, [])

    def _is_gone(self, window: Window, lid_open_t: float | None) -> bool:
        if lid_open_t is not None and lid_open_t >= window.start_t:
            return False
        if self.served.label == "away":
            return window.valid < BACK_SHARE
        return window.valid < GONE_SHARE and window.running_s > MIN_SENT_S
