"""The pages: dashboard, calibration, API reference and the browser client."""
