"""Calibration trials: measuring whether a reviewer distinguishes flawed from sound work."""
