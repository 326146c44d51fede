"""Pupil Core, Neon and Pupil Invisible."""
