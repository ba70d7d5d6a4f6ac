"""`teach --material`, and what `inspect` then says of belt from side to side."""

import pytest

from edge.images import write_image
from tests.files.commands import QUICK, SIZE, run
from tests.surfaces import board
from tests.weaving import write_frames


@pytest.fixture
def boards(tmp_path):
    for seed in range(8):
        write_image(tmp_path / f"good/{seed}.png", board(seed))
    write_image(tmp_path / "gap.png", board(3, rows=((0, 90), (130, 224))))
    return tmp_path


def test_a_gap_is_a_tear_unless_the_material_comes_in_pieces_and_teaching_again_remembers_that(boards):
    def gap_after_teaching(name, *options):
        said = run("teach", boards / "good", "-o", boards / name, *QUICK, *options).output
        (line,) = run("inspect", boards / name, boards / "gap.png", "--json").lines
        assert list(line) == ["path", "verdict", "reason", "score", "ms", "defects"]
        return line["verdict"], "It comes in pieces" in said

    assert gap_after_teaching("plain") == ("reject", False)
    assert gap_after_teaching("told", "--material", "pieces") == ("pass", True)
    assert gap_after_teaching("again", "--like", boards / "told") == ("pass", True)


@pytest.mark.parametrize(("words", "options"), [("no plain belt", ()), ("describes a web", ("--subject", "part"))])
def test_pieces_need_a_web_and_a_belt(tmp_path, words, options):
    frames = write_frames(tmp_path / "cloth", 4, size=SIZE)
    assert words in run("teach", frames, "-o", tmp_path / "out", "--material", "pieces", *options).refusal
