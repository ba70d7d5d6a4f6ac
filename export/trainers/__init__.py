"""Each method's file defines its `METHOD`. The other files are their parts, and the trainers of preparation."""

from importlib import import_module

from edge.inspection.detectors import NAMES
from export.trainers.method import Method, Subject

# The learned features that join the starting methods where those are not enough. The most accurate come first.
LEARNED_FEATURES = ("dinov2", "mobilenet", "mobilenet_fast", "mobilenet_small")


def method_named(name: str) -> Method:
    method: Method = import_module(f"{__name__}.{name}").METHOD
    return method


def starting(subject: Subject) -> list[str]:
    """The methods that teaching begins with, in running order."""
    return [name for name in NAMES if subject in method_named(name).starts]


def finest(subject: Subject) -> str:
    """The starting method that sees most. It also finds defects that nobody has marked."""
    return next(name for name in starting(subject) if not method_named(name).backstop)
