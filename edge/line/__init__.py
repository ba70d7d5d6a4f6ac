"""The unit's decisions. Nothing here reads a clock or does I/O, so tests replay it on a virtual clock."""
