"""All that runs on the board. Never imports `export`, scikit-learn, scipy or onnx."""

import os

MAX_IMAGE_PIXELS = 50_000_000

# These libraries read their settings once, as they load. The unit spreads frames, not filters, over its cores.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_IMAGE_PIXELS))
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
