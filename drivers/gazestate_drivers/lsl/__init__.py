"""Gaze streams on Lab Streaming Layer."""
