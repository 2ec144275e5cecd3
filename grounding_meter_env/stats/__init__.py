"""Intervals, paired tests and calibration: functions on arrays."""
