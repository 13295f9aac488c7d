"""The guest side of calibration."""
