"""Gaze whose course is known, through the real engine."""

import numpy as np

from gazestate_drivers import inputs
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine

SCREEN = Screen.resolve(ScreenHints(size_mm=(480, 270), distance_mm=650))
HALVES = {"left": (0, 0, 0.5, 1), "right": (0.5, 0, 0.5, 1)}
LEFT, RIGHT, BELOW = (0.25, 0.5), (0.75, 0.5), (0.5, 2.0)
LOST = (np.nan, np.nan)


def looks(*stays, rate_hz=60, noise_deg=0.1):
    """Each stay is seconds and a place in shares of the screen."""
    ends_s = np.cumsum([duration_s for duration_s, _ in stays])
    t = np.arange(round(ends_s[-1] * rate_hz)) / rate_hz
    shares = np.array([place for _, place in stays])[ends_s.searchsorted(t, "right")]
    noise = np.random.default_rng(0).normal(0, noise_deg, (len(t), 1, 2))
    gaze_deg = (SCREEN.to_deg(shares * SCREEN.size_px)[:, None] + noise).repeat(2, axis=1)
    return Block(t, gaze_deg, np.where(np.isnan(gaze_deg[..., 0]), np.nan, 4.0))


def watching(regions=None, screen=SCREEN):
    engine = Engine([], screen=screen)
    engine.gaze_events = True
    engine.push(inputs.Regions(0, regions or {}))
    return engine


def told(block, regions=None, screen=SCREEN):
    return list(watching(regions, screen).run([block]))


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def moves(messages):
    return [(each["event"], each["region"]) for each in of_type(messages, "region")]


def state_at(messages, t):
    return next(state for state in of_type(messages, "state") if state["t"] == t)


def served(messages, state):
    """Each label, or reason for none, with the time at which it began."""
    found = []
    for message in of_type(messages, "state"):
        estimate = message["states"][state]
        said = estimate["label"] or estimate["reason"]
        if not found or found[-1][0] != said:
            found.append((said, message["t"]))
    return found
