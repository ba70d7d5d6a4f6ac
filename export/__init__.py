"""The workstation: data sets, trainers, calibration, reports and card images."""

import edge  # noqa: F401  (sets the numeric libraries up before anything here loads them)
