"""Personal models: capturing a calibration, training on it, and keeping the result."""
