from contextlib import ExitStack
from unittest.mock import MagicMock

from edge.gpio import bridge
from tests.edge.line.virtual import VirtualUnit


def test_the_encoder_opens_after_the_pins_whose_driver_is_slow_to_load(monkeypatch):
    """Or the kernel's short queue of counts would overflow on a web that already moves."""
    opened = MagicMock()
    monkeypatch.setattr(bridge, "Pins", opened.pins)
    monkeypatch.setattr(bridge, "Encoder", opened.encoder)
    with ExitStack() as cleanup:
        unit = VirtualUnit({"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": 1}})
        bridge.GpioBridge(unit.machine, {}, print, cleanup)
    assert [name for name, *_ in opened.mock_calls if name in ("pins", "encoder")] == ["pins", "encoder"]
