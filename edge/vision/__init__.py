"""The image measurements that detectors, the classifier and registration are built from."""
