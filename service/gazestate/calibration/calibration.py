"""One calibration, from capture through training to a saved profile."""

import secrets
import threading

from gazestate import profiles
from gazestate.calibration.capture import Capture
from gazestate.calibration.recording import TrialRecording
from gazestate.calibration.schemas import CalibrationStatus, Comparison, Stage, StartRequest
from gazestate.calibration.trainer import Job, Trainer
from gazestate.live.station import Station
from gazestate_drivers.errors import GazestateError
from gazestate_models.model_file import Model

MAX_MINUTES = 120


class Calibration:
    """Writes nothing to a profile before `save`, so an abandoned one costs nothing."""

    def __init__(self, station: Station, request: StartRequest) -> None:
        self.id = secrets.token_hex(8)
        self._station, self._state = station, request.state
        self._data_dir = station.config.data_dir
        self._profile = profiles.stored_name(self._data_dir, request.profile)
        self._session = station.session.number
        self._stage: Stage = "capturing"
        self._error: str | None = None
        self._outcome: tuple[bytes, Comparison] | None = None
        self._trainer: Trainer | None = None

        # A study takes the recording's name for the person's.
        self.recording = TrialRecording(station, self._profile if request.record else None)
        self._capture = Capture("calibration", MAX_MINUTES)
        station.add_tap(self._capture.add)

    def status(self) -> CalibrationStatus:
        error = self._error or self._capture.spoilt
        recording_error = self.recording.error()
        return CalibrationStatus(
            id=self.id,
            state=self._state,
            profile=self._profile,
            replaces=self._replaces(),
            stage="failed" if error else self._stage,
            in_use=self._stage == "saved" and self._station.profile == self._profile,
            recording=None if recording_error else self.recording.path,
            own_recording=self.recording.is_own,
            recording_error=recording_error,
            comparison=self._outcome[1] if self._outcome else None,
            error=error,
        )

    @property
    def unfinished(self) -> str | None:
        if self.status().stage in ("saved", "failed"):
            return None
        return f"The calibration of {self._state} for {self._profile!r}"

    def train(self) -> None:
        """End the capture, and return while a process trains on it."""
        if self._stage != "capturing" and not self._error:
            raise GazestateError("This calibration has been trained already.")
        self._stop_capturing()
        if self._capture.spoilt or not self._capture.has_samples:
            raise GazestateError(self._capture.spoilt or "No samples came. Check the tracker.")
        simulated = self._station.source.status.simulated
        job = Job(self._state, self._profile, self._capture.items(), simulated)
        self._trainer, self._stage, self._error = Trainer(), "training", None
        threading.Thread(target=self._await, args=[self._trainer, job], daemon=True).start()

    def save(self, replace: bool) -> None:
        """Put the personal model into the profile, and serve that unless the person has left."""
        if self._outcome is None:
            raise GazestateError("There is no model to save yet. Train first.")
        data_dir, name, state = self._data_dir, self._profile, self._state
        if self._replaces() and not replace:
            raise GazestateError(
                f'The profile {name!r} has a {state} model. Send "replace": true to replace it.'
            )
        profiles.save_model(data_dir, name, Model(self._outcome[0]))
        self._stage = "saved"
        if self._station.session.number == self._session:
            self._station.use_profile(name, profiles.load_profile(data_dir, name))

    def close(self) -> None:
        if self._stage == "capturing" and self._station.session.number == self._session:
            self._station.mark(f"{self._state}= void=true")  # in case a trial is still open
        self._stop_capturing()
        if self._trainer:
            self._trainer.stop()

    def _replaces(self) -> bool:
        return self._state in profiles.saved_states(self._data_dir, self._profile)

    def _stop_capturing(self) -> None:
        self._station.remove_tap(self._capture.add)
        self.recording.end()

    def _await(self, trainer: Trainer, job: Job) -> None:
        try:
            self._outcome = trainer.run(job)
        except GazestateError as error:
            self._error = str(error)
        else:
            self._capture.clear()
            self._stage = "trained"
