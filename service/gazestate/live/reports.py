"""Which application's report of the light counts, and for how long."""

import math
from collections.abc import Hashable
from dataclasses import dataclass

from gazestate_drivers.inputs import Luminance

# Who reports, besides the streams.
HTTP, SOURCE = "http", "source"

LINGER_S = 2.0  # after its stream has closed, so that a reload or a reconnection is no gap
UNATTENDED_S = 10.0  # how long a report over HTTP overrules a measured screen


@dataclass(frozen=True, slots=True)
class _Report:
    teller: Hashable
    cd_m2: float
    guessed: bool
    made_s: float


class Reports:
    """The newest report counts, or else the newest guess. Each ends with its application.

    Nothing shows when an application that reports over HTTP has ended. So its report soon counts
    only as a guess, which holds where nothing better is known, and ends with the person.

    It has no lock and no clock. After any change, `news` says what to tell the engine.
    """

    def __init__(self) -> None:
        self._reports: list[_Report] = []  # oldest first
        self._gone_s: dict[Hashable, float] = {}
        self._told: _Report | None = None

    def take(self, teller: Hashable, light: Luminance, now_s: float) -> None:
        if light.cd_m2 is None:
            self.withdraw(teller)
            return
        self._reports = [
            each for each in self._reports if (each.teller, each.guessed) != (teller, light.guessed)
        ]
        self._reports.append(_Report(teller, light.cd_m2, light.guessed, now_s))

    def withdraw(self, teller: Hashable) -> None:
        self._reports = [each for each in self._reports if each.teller != teller]
        self._gone_s.pop(teller, None)

    def note_gone(self, teller: Hashable, now_s: float) -> None:
        self._gone_s[teller] = now_s

    def age(self, now_s: float) -> None:
        for teller, gone_s in list(self._gone_s.items()):
            if now_s - gone_s >= LINGER_S:
                self.withdraw(teller)
        for each in self._reports:
            if each.teller == HTTP and not each.guessed and now_s - each.made_s >= UNATTENDED_S:
                self._reports = [other for other in self._reports if other.teller != HTTP]
                self._reports.append(_Report(HTTP, each.cd_m2, True, each.made_s))

    def drop_unattended(self, before_s: float = math.inf) -> None:
        """For a new person: those of closed streams, and those made over HTTP before then."""
        for teller in list(self._gone_s):
            self.withdraw(teller)
        self._reports = [
            each for each in self._reports if each.teller != HTTP or each.made_s >= before_s
        ]

    def forget_told(self) -> None:
        """The engine has forgotten the light."""
        self._told = None

    def present(self, t: float) -> list[Luminance]:
        return [Luminance(t, self._told.cd_m2, self._told.guessed)] if self._told else []

    def news(self, t: float) -> list[Luminance]:
        before = self._told
        sure = [each for each in self._reports if not each.guessed]
        after = self._told = next(reversed(sure or self._reports), None)
        if after is before:
            return []
        if before is None or (after and self._follows_on(before, after)):
            return self.present(t)
        return [Luminance(t, None), *self.present(t)]

    def _follows_on(self, before: _Report, after: _Report) -> bool:
        """Whether the light has changed from the one to the other. If not, it was unknown."""
        if before.guessed == after.guessed:
            return before.teller == after.teller or before.teller in self._gone_s
        # A recording has its own withdrawals, and a guess over HTTP is a report that has aged.
        return before.guessed and before.teller == after.teller in (HTTP, SOURCE)
