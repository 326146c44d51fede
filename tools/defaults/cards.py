"""What the default models' cards say, apart from their measured results."""

CREDITS = {  # folder: source, licence
    "arithmetic": ("Schuetz, Trojanek and Einhäuser 2021, EMICS", "MIT, (c) 2021 Immo Schuetz"),
    "driving": (
        "Gomaa et al. 2022, doi:10.1145/3543174.3546840",
        "MIT, (c) 2022 amrgomaaelhady",
    ),
    "nback": (
        "Pillai, Ayare, Balasingam, Milne and Biondi 2020, doi:10.1016/j.dib.2020.106389",
        "CC BY 4.0; data doi:10.17632/dp8g983t38.1, converted and relabelled",
    ),
    "vr-shopping": ("Gebraad 2023, TU Delft", "MIT, (c) 2023 Simon Gebraad"),
    "videos": (
        "Madsen, Kuppa and Parra 2026, BBBD experiment 2, doi:10.82901/nemar.nm000255",
        "CC BY 4.0; gaze redrawn from the tracker's events",
    ),
}

STUDIES = {
    "workload": ("nback", "driving", "vr-shopping"),
    "effort": ("arithmetic",),
    "attention": ("videos",),
}
TEST_STUDIES = {"attention": "scene-probes"}  # never trained on
LABEL_COLUMNS = {"effort": "workload"}

DESCRIPTIONS = {
    "workload": "Load over the last half minute: the pupil against the person's own reference.",
    "effort": "Load over the last seconds: the pupil against the last minute or two.",
    "attention": "Attention on an inward task, from how often the gaze moves and the eyes close.",
}

_FOR_ALL = [
    "Single answers are often wrong. Adapt in ways that are easy to undo.",
    "Features and constants were chosen on these same studies, so the figures lean optimistic.",
]
_FOR_THE_PUPIL = [
    *_FOR_ALL,
    "It cannot tell load from excitement, pain, near focus, a large change of gaze angle, or "
    "an unknown change of light that moves the pupil by less than about 35%.",
    "Scores compare a person with themselves in this sitting, never with others.",
]

LIMITS = {
    "workload": [
        *_FOR_THE_PUPIL,
        "Trained on n-back at a desk and while driving, and on shopping in a VR headset.",
        "A load that is present from the start is the reference until calmer minutes come.",
        "A load of over six minutes becomes the reference, unless that is fixed.",
        "The pupil narrows as a person tires, which reads as less load.",
    ],
    "effort": [
        *_FOR_THE_PUPIL,
        "Trained on one study, in which 10 s of mental arithmetic were followed by 10 s of rest.",
        "It marks the start of a load. One that lasts fades from it within two minutes.",
        "The pupil's own unrest changes the label several times a minute.",
    ],
    "attention": [
        *_FOR_ALL,
        "It knows instructed inward tasks, and hardly spontaneous mind wandering.",
        "Trained on one study: watching videos, with and without counting backwards. The counting "
        "was always the second viewing, so boredom and workload are mixed in.",
        "On a noisy tracker it misses small eye movements, and leans towards `internal`.",
        "It cannot tell inward attention from drowsiness, or from staring at one spot on purpose.",
        "Scores are calibrated for equal shares of both states; inward attention is usually rarer.",
    ],
}
