"""From a folder of frames to a recipe. `teach.py` runs the steps."""
