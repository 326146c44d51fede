"""Workload and attention from an eye tracker, in real time."""
