"""Answers for /docs to show, where it would otherwise make up keys."""

from typing import Any

from fastapi import FastAPI

from gazestate.schemas import Region, ServedModel, json_schemas
from gazestate_drivers.geometry import Screen, ScreenHints
from gazestate_models.messages import StateMessage, no_estimate
from gazestate_models.model_file import load_model
from gazestate_models.settings import Settings

# Served for the simulated person, 15 s into a hard task.
STATE: StateMessage = {
    "type": "state",
    "seq": 420,
    "t": 105.0,
    "unix": 1798700000.25,
    "states": {
        "workload": {
            "label": "high",
            "score": 0.8157,
            "since": 96.5,
            "reason": None,
            "probabilities": {"low": 0.1843, "high": 0.8157},
            "because": [
                {"feature": "state.pupil_rise", "text": "pupils wider than usual", "effect": 0.3157}
            ],
        },
        "effort": {
            "label": "high",
            "score": 0.8569,
            "since": 90.0,
            "reason": None,
            "probabilities": {"low": 0.1431, "high": 0.8569},
            "because": [
                {
                    "feature": "state.pupil_surge",
                    "text": "pupils wider than just before",
                    "effect": 0.3569,
                }
            ],
        },
        "attention": {
            "label": "external",
            "score": 0.1753,
            "since": 6.25,
            "reason": None,
            "probabilities": {"external": 0.8247, "internal": 0.1753},
            "because": [
                {"feature": "state.shifts", "text": "frequent eye movements", "effect": -0.1682}
            ],
        },
        "presence": {
            "label": "on_screen",
            "score": 1.0,
            "since": 0.25,
            "reason": None,
            "probabilities": {"on_screen": 1.0, "off_screen": 0.0, "away": 0.0},
            "because": [],
        },
        "drowsiness": no_estimate("no_eyelids"),
    },
    "gaze": {"x": 0.4183, "y": 0.5173, "region": "hint", "region_by_owner": {"tutor": "hint"}},
    "gaze_reason": None,
    "quality": {"valid": 0.967, "rate_hz": 250.0},
    "light": "unknown",
}
LOOKS = {
    "regions": {
        "hint": Region(
            dwell_s=3.2,
            visits=2,
            first_look_t=98.4,
            last_look_t=105.0,
            scores={"workload": 0.79, "effort": 0.84, "attention": 0.18, "drowsiness": None},
            shown=True,
            rectangle=[0.3, 0.4, 0.25, 0.3],
        )
    }
}


def add_answers(app: FastAPI) -> None:
    """Afterwards, because FastAPI would strip their nulls."""
    describe = app.openapi

    def with_answers() -> dict[str, Any]:
        api, model, forced = describe(), load_model("workload"), {"workload": "high"}
        for (path, method), answer in {
            ("/v1/state", "get"): STATE,
            ("/v1/history", "get"): [STATE],
            ("/v1/regions", "get"): LOOKS,
            ("/v1/regions", "put"): LOOKS,
            ("/v1/force", "post"): forced,
            ("/v1/force", "delete"): {},
            ("/v1/models", "get"): {"workload": model.card.model_dump(mode="json")},
            ("/v1/schema", "get"): {"marker": json_schemas()["marker"]},
            ("/healthz", "get"): {"status": "ok"},
        }.items():
            content = api["paths"][path][method]["responses"]["200"]["content"]
            content["application/json"]["example"] = answer
        for (name, field), value in {
            ("Status", "forced"): forced,
            ("Status", "models"): {"workload": ServedModel.of(model, Settings()).model_dump()},
            ("Status", "states"): {"attention": {"labels": ["external", "internal"]}},
            ("Status", "reasons"): {"attention": "warming_up"},
            ("Session", "values"): {"group": "control"},
            ("Screen", "origins"): Screen.resolve(ScreenHints()).origins,
        }.items():
            api["components"]["schemas"][name]["properties"][field]["examples"] = [value]
        return api

    app.openapi = with_answers  # type: ignore[method-assign]
