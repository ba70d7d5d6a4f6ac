"""Where frames come from: a Pi camera, an OpenCV device or video file, a folder, or a generated web."""
