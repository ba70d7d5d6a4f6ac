"""Writes ONNX graphs, and converts models that were fitted elsewhere."""
