"""The host's side of calibration."""
