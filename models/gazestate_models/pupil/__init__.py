"""The pupil's level over a sitting, with light taken out, against the person's reference.

A level is a log diameter, so the unit cancels out. There is one for each half second.
"""

STEP_S = 0.5
