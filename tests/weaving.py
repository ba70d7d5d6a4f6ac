"""Frames and teaching folders of the generated web, for any test."""

from export.demo.samples import SIZE, flawed_frames, good_frames, write_frames

__all__ = ["SIZE", "flawed_frames", "good_frames", "write_frames"]
