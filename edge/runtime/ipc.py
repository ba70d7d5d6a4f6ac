"""What the unit's own processes say to each other, and the sockets that carry it."""

import hashlib
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from edge.config.schema import CameraConfig, Config
from edge.errors import PickglassError
from edge.inspection.verdict import Verdict
from edge.line.messages import Command, FrameRef, LoadRecipe, Message, Outcome, RecipeInfo, Reply, Report, RollBack
from edge.line.problems import Problem
from edge.recipe.manifest import Box, CameraSettings, View

MAX_MESSAGE_BYTES = 200_000


class Start(Message, frozen=True):
    """The first word to every process. `ring` is a file descriptor that it inherits."""

    config: Config
    ring: int


class Failed(Message, frozen=True):
    """The last word of a process that cannot go on."""

    cause: str
    cure: str

    @property
    def error(self) -> PickglassError:
        return PickglassError(self.cause, self.cure)


class WebView(msgspec.Struct, frozen=True):
    """Where the web lies in the picture, and which way it moves."""

    region: Box
    travel: str


class Needs(Message, frozen=True):
    """What capture must know of the recipe in force. With a `web`, it measures how far the picture moves."""

    budget_ms: float
    web: WebView | None = None


class Open(Message, frozen=True):
    camera: CameraConfig
    needs: Needs


class Opened(Message, frozen=True):
    locked: CameraSettings | None


class Expose(Message, frozen=True):
    at: float


class Shifts(msgspec.Struct, frozen=True):
    """How far the picture has moved downstream since the last frame that `is_reference`, in pixels, to `bin_px`.

    The two pictures match at each of `found`, the best first, and may match at each of `possible`. Within each span of
    `detailed` they have so much detail that a match would show.
    """

    bin_px: int
    found: tuple[float, ...] = ()
    possible: tuple[float, ...] = ()
    detailed: tuple[tuple[float, float], ...] = ()
    is_reference: bool = True


class CapturedFrame(Message, frozen=True):
    """A frame has arrived. `frame` is None for a file that could not be read.

    A picture is `still` if it has not moved though it has the detail to show it, and has `jumped` if it has nothing
    in common with the one before. A plain picture is neither.
    """

    frame: FrameRef | None
    exposed_at: float
    arrived_at: float
    dropped: int = 0
    source: str | None = None
    brightness: float = 0.0
    frozen: bool = False
    moved: bool = False
    still: bool = False
    jumped: bool = False
    shifts: Shifts | None = None


class Idle(Message, frozen=True):
    """A triggered camera has had no trigger, but still answers. A worker with no job is sent one to send back."""


class Ended(Message, frozen=True):
    """The folder or video has no more frames."""


class Prove(Message, frozen=True):
    """Find a recipe (None: the one to start with), test it against the budget, and leave it in `recipe_file`."""

    wanted: LoadRecipe | RollBack | None
    recipe_file: int
    only_number: int = 0


class Join(Message, frozen=True):
    """Load the recipe that another worker has proved and left in `recipe_file`."""

    recipe_file: int


class ProvedRecipe(Message, frozen=True):
    """As much of a proved recipe as the controller needs. `unsaved` says why the store could not record it."""

    info: RecipeInfo
    view: View
    border_px: int
    mm_per_pixel: float | None
    brightness: float
    camera: CameraSettings | None = None
    unsaved: Problem | None = None
    is_for_parts: bool = False
    has_gaps: bool = False
    widest_gap: float = 0.0
    shade_spread: float | None = None
    budget_ms: float | None = None
    material_shade: float | None = None


class Loaded(Message, frozen=True):
    pass


class Job(Message, frozen=True):
    frame: FrameRef
    deadline: float


class Judged(Message, frozen=True):
    verdict: Verdict


class Alive(Message, frozen=True):
    """From a process outside the loop. `losses` counts what it could not store or send since it started."""

    losses: dict[str, int] = msgspec.field(default_factory=dict)


class Progress(Message, frozen=True):
    """Of the outcomes and events that a process was sent, the first `settled` are safe.

    The first `risked` may have had their effect, and so must not be sent again.
    """

    settled: int
    risked: int


class Earlier(Message, frozen=True):
    """A result from before the links' process started."""

    outcome: Outcome


Tell = Callable[[Alive | Progress], None]

_Service = Alive | Progress | Earlier
_Capture = Needs | Open | Opened | Expose | CapturedFrame | Idle | Ended
_Worker = Prove | Join | ProvedRecipe | Loaded | Job | Judged
_decoder: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(
    Start | Failed | _Capture | _Worker | _Service | Command | Reply | Report, dec_hook=lambda _, text: Path(text)
)
encode = msgspec.msgpack.Encoder(enc_hook=str).encode
decode = _decoder.decode


def new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def address(config: Config) -> str:
    """An abstract socket needs no disk, leaves nothing behind, and keeps a second unit off the same data folder."""
    return "\0pickglass-" + hashlib.sha256(bytes(config.data.resolve())).hexdigest()[:16]


def receive(link: socket.socket) -> Any:
    """The next message. Raises EOFError once the other side has gone."""
    try:
        content = link.recv(MAX_MESSAGE_BYTES)
    except ConnectionResetError:  # it left some of our words unread; its own last ones may still be waiting
        content = link.recv(MAX_MESSAGE_BYTES)
    if not content:
        raise EOFError
    return decode(content)
