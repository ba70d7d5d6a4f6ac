"""The real gpiozero on a stand-in for lgpio and for the kernel's chips. tests/rigs/vm has the real ones."""

import struct
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from gpiozero.pins.local import LocalPiFactory

from edge.config.schema import Config, PinsConfig
from edge.errors import PickglassError
from edge.gpio import chips
from edge.gpio.pins import Pins

OTHERS = {10: "gpio-brcmstb@107d508500", 11: "gpio-brcmstb@107d517c00"}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Gives the number of the chip that a Pi 5 with these labels opens. None stands for a chip that is closed."""

    def chip_info(file, *_):
        if not (label := file.read()):
            raise PermissionError
        return struct.pack("32s32sI", Path(file.name).name.encode(), label, 54)

    def opened(labels, chip=None):
        for number, label in labels.items():
            (tmp_path / f"gpiochip{number}").write_text(label or "")
        with Pins(Config(pins=PinsConfig(chip=chip))):
            return lgpio.gpiochip_open.call_args.args[0]

    monkeypatch.setitem(sys.modules, "lgpio", lgpio := MagicMock())
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda _: 0xD04170)
    monkeypatch.setattr(chips, "DEVICES", tmp_path)
    monkeypatch.setattr(chips, "fcntl", MagicMock(ioctl=chip_info))
    yield opened
    sys.modules.pop("gpiozero.pins.lgpio", None)


@pytest.mark.parametrize(("number", "label"), [(15, "pinctrl-rp1"), (4, "pinctrl-rp1"), (0, "pinctrl-bcm2711")])
def test_the_header_is_found_by_its_label(opened, number, label):
    assert opened(OTHERS | {number: label}) == number


def test_a_chip_that_is_named_is_taken(opened):
    assert opened(OTHERS | {0: "pinctrl-rp1"}, chip=11) == 11


@pytest.mark.parametrize(
    ("labels", "words"),
    [({}, 'driver = "mock"'), ({0: None}, "join the gpio group"), (OTHERS, "10 is gpio-brcmstb.* chip in")],
)
def test_each_reason_for_finding_none_has_its_own_cure(opened, labels, words):
    with pytest.raises(PickglassError, match=words):
        opened(labels)
