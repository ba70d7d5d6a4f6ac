"""From pixels to verdict: prepare, tiles, detectors, one map, regions, verdict. `inspector.py` runs these steps."""
