"""One check before a sitting, from capture through judging to the offered reference."""

import secrets

from gazestate.calibration.capture import Capture
from gazestate.calibration.schemas import CheckStatus
from gazestate.live.station import Station
from gazestate_drivers.errors import GazestateError
from gazestate_models.check.evidence import Evidence
from gazestate_models.check.judging import judge, obstacles
from gazestate_models.check.responses import rest_stretches
from gazestate_models.check.result import CheckResult

MAX_MINUTES = 15  # five times what it takes, for pauses


class Check:
    """Changes no score before `fix_reference`. The light is learnt as at any other time."""

    def __init__(self, station: Station) -> None:
        self.id = secrets.token_hex(8)
        self._station = station
        self._session = station.session.number
        self._result: CheckResult | None = None
        self._rests: tuple[tuple[float, float], ...] = ()
        self._capture = Capture("check", MAX_MINUTES)
        station.add_tap(self._capture.add)

    def status(self) -> CheckStatus:
        reasons = self._station.status().reasons.values()
        signals = [signal for signal in ("gaze", "pupil") if f"no_{signal}" not in reasons]
        lacking = obstacles(signals, self._station.source.status.screen)
        error = self._capture.spoilt
        return CheckStatus(
            id=self.id,
            stage="failed" if error else "judged" if self._result else "capturing",
            skip={part: obstacle.text for part, obstacle in lacking.items()},
            result=self._result,
            error=error,
        )

    @property
    def unfinished(self) -> str | None:
        return None if self._result or self._capture.spoilt else "A check"

    def judge(self) -> None:
        """End the capture. Asking again changes nothing."""
        if self._result:
            return
        self.close()
        if self._capture.spoilt:
            raise GazestateError(self._capture.spoilt)
        evidence = Evidence(self._capture.items())
        self._rests = rest_stretches(evidence)
        self._keep(judge(evidence, self._station.source.status.screen))
        self._capture.clear()
        if self._rests:  # or the multiplying would be carried over the end of the light's report
            self._station.note_rests(self._rests)

    def fix_reference(self) -> None:
        if self._result is None:
            raise GazestateError("There is no offer yet. Have the check judged first.")
        offer = self._result.reference
        if offer.verdict == "skipped":
            raise GazestateError(f"The check has no reference to offer. {offer.text}")
        if self._station.check is not self._result:
            raise GazestateError("A new participant was started since the check. Repeat it.")
        try:
            calm_s = self._station.fix_reference(60 * MAX_MINUTES, self._rests)["valid_s"]
        except GazestateError as error:
            raise GazestateError(
                "The rests are too long ago, or the reference was reset since. Repeat the check."
            ) from error
        fixed = offer.but(
            "fixed",
            f"The reference was fixed to the rests, which gave {calm_s:.0f} s of calm pupil.",
            "Reset it on the dashboard if the seat or the room's light changes.",
        )
        self._keep(self._result.model_copy(update={"reference": fixed}))

    def close(self) -> None:
        self._station.remove_tap(self._capture.add)

    def _keep(self, result: CheckResult) -> None:
        if not self._station.keep_check(result, self._session):
            raise GazestateError("A new participant was started since the check. Repeat it.")
        self._result = result
