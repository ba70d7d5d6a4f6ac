"""The image measurements that detectors, the grader and registration are built from."""
