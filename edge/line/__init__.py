"""The running unit. docs/architecture.md follows a frame through these files."""
