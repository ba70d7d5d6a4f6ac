"""Damaged, foreign and oversized recipes and images are refused; nothing else ever comes of them."""

import hashlib
import io
import json
import random
import struct
import zipfile
import zlib

import numpy as np
import onnx
import pytest
from onnx import helper

from edge.commands.inspect import judge
from edge.errors import PickglassError
from edge.images import read_frame
from edge.inspection import graph
from edge.inspection.inspector import Inspector
from edge.recipe.archive import CHECKSUMS, MANIFEST, load_recipe, parse_recipe
from tests.files.commands import run

GRAPH = "projection/rows.onnx"


def zipped(members, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def signed(members):
    """With right checksums."""
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in members.items() if name != CHECKSUMS}
    return zipped(members | {CHECKSUMS: json.dumps(sums)})


def edited(members, keys, value):
    place = manifest = json.loads(members[MANIFEST])
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    return members | {MANIFEST: json.dumps(manifest).encode()}


@pytest.fixture(scope="module")
def members(recipe):
    with zipfile.ZipFile(recipe) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def refusal(call, frames, tmp_path):
    def refusal(content):
        (tmp_path / "x.recipe").write_bytes(content)
        first, second = (call(command, tmp_path / "x.recipe", frames / "good") for command in ("inspect", "evaluate"))
        assert (first.refusal, first.output, second.output) == (second.refusal, "", "")
        return first.refusal

    return refusal


def test_damaged_files(refusal, members):
    assert "is damaged" in refusal(b"")
    assert "is damaged" in refusal(zipped(members)[:-30])
    assert "is missing" in refusal(zipped({"other.txt": b""}))
    assert "checksum is wrong" in refusal(zipped(edited(members, ["sensitivity"], 0.01)))
    assert "checksum is wrong" in refusal(zipped(members | {"extra.onnx": b""}))
    assert "newer than 2; upgrade" in refusal(zipped(edited(edited(members, ["format"], 3), ["novel"], 1)))


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (["new\nline"], 1, "unknown field"),
        (["detectors"], [], "length >= 1"),
        (["detectors", 0, "detector"], "magic", "has no model"),
        (["detectors", 0, "limit"], -1, "above the typical"),
        (["view", "region", "x"], 1, "outside the frame"),
        (["view", "size"], [60000, 60000], "megapixels"),
        (["view", "working_size"], [60000, 60000], "larger than the region"),
        (["view", "tile_size"], [80, 60], "tiles do not suit"),
        (["models", "cues"], {}, "will not load"),
        (["models", "cues", "cues"], [{"name": "a", "typical": 1, "gain": 1, "floor": 1}] * 2, "will not run"),
    ],
)
def test_wrong_settings_under_right_checksums(refusal, members, keys, value, cause):
    assert cause in refusal(signed(edited(members, keys, value)))


def test_wrong_graphs_under_right_checksums(refusal, members):
    assert "will not load" in refusal(signed(members | {GRAPH: members[GRAPH][:-20]}))
    assert "will not load" in refusal(signed({name: data for name, data in members.items() if name != GRAPH}))
    assert "will not run" in refusal(signed(members | {GRAPH: members["cues/cues.onnx"]}))


def test_a_recipe_that_was_unpacked_and_zipped_again_opens(recipe, members):
    assert parse_recipe(zipped({"cues/": b""} | members), "x") == load_recipe(recipe)


@pytest.mark.parametrize("key", [b"\x0a\x08location", b"\x0a\x88\x00location"], ids=["plain", "padded length"])
@pytest.mark.parametrize("as_node", [False, True])
def test_a_graph_that_points_at_an_outside_file(refusal, members, tmp_path, monkeypatch, key, as_node):
    monkeypatch.chdir(tmp_path)
    np.ones(4, np.float32).tofile("weights")
    tensor = onnx.TensorProto(name="w", dims=[4], data_type=1, data_location=onnx.TensorProto.EXTERNAL)
    tensor.external_data.add(key="?" * (len(key) - 2), value="weights")
    nodes = [helper.make_node("Constant", [], ["w"], value=tensor)] * as_node + [helper.make_node("Neg", ["w"], ["y"])]
    body = helper.make_graph(nodes, "g", [], [helper.make_tensor_value_info("y", 1, [4])], [tensor] * (not as_node))
    model = helper.make_model(body, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    content = model.replace(bytes([10, len(key) - 2]) + b"?" * (len(key) - 2), key)
    assert "location" in str(onnx.load_from_string(content).graph)
    assert "outside files" in refusal(signed(members | {GRAPH: content}))

    monkeypatch.setattr(graph, "_OUTSIDE_FILE", graph.re.compile(b"never found"))
    assert "will not load" in refusal(signed(members | {GRAPH: content}))


@pytest.mark.parametrize("seed", range(3))
def test_changed_bytes_are_refused_or_change_nothing(recipe, seed):
    whole, original, chance = recipe.read_bytes(), load_recipe(recipe), random.Random(seed)
    directory, refused = whole.index(b"PK\x01\x02"), 0
    for _ in range(200):
        at = chance.choice(
            [chance.randrange(len(whole)), chance.randrange(directory, len(whole)), chance.randrange(60)]
        )
        new = chance.randbytes(chance.randrange(5))
        try:
            assert parse_recipe(whole[:at] + new + whole[at + chance.choice([len(new)] * 3 + [0]) :], "x") == original
        except PickglassError:
            refused += 1
    assert refused > 100


def places(value, keys=()):
    children = value.items() if isinstance(value, dict) else enumerate(value[:2]) if isinstance(value, list) else ()
    return [place for key, child in children for place in [(*keys, key), *places(child, (*keys, key))]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_manifest_is_refused_or_gives_a_verdict_and_survives_saving(members, frames, seed):
    values = [None, True, -1, 0, 1, 7, 0.5, 65_535, 1e308, 10**30, "", "cues", "\ud800", [], [1, 1], {}, float("nan")]
    frame, chance, judged = read_frame(frames / "hole" / "000.png"), random.Random(seed), 0
    for _ in range(50):
        content = signed(edited(members, chance.choice(places(json.loads(members[MANIFEST]))), chance.choice(values)))
        try:
            recipe = parse_recipe(content, "x")
            verdict = judge(Inspector(recipe), frame)
        except PickglassError:
            continue
        judged += 1
        assert np.isfinite(verdict.score) and verdict.passed == (verdict.score <= 1)
        assert parse_recipe(recipe.to_bytes(), "x") == recipe
    assert 2 < judged < 45


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(bytes(999)))
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_images_past_the_limit_are_refused_under_a_memory_cap(recipe, tmp_path):
    (tmp_path / "wide.png").write_bytes(png_header(30_000, 30_000))
    (tmp_path / "just over.png").write_bytes(png_header(7100, 7100))
    with (tmp_path / "long.tif").open("wb") as sparse:
        sparse.truncate(2**32)
    result = run("inspect", recipe, tmp_path, memory_mb=400)
    assert (result.status, result.errors.count("over 50 megapixels"), result.errors.count("\n")) == (2, 3, 3)


OVERSIZED = {
    "is over 256 MB": lambda: zipped({"a.onnx": bytes(257 << 20)}, zipfile.ZIP_DEFLATED),
    "is over 4 MB": lambda: zipped({MANIFEST: b"[" + b"{}," * 10**7 + b"{}]"}, zipfile.ZIP_DEFLATED),
    "over 1000 files": lambda: zipped(dict.fromkeys(map(str, range(1001)), b"")),
    "unknown method": lambda: zipped({MANIFEST: b"{}"}, zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("cause", OVERSIZED)
def test_recipes_past_the_limits_are_refused_under_a_memory_cap(frames, tmp_path, cause):
    (tmp_path / "x.recipe").write_bytes(OVERSIZED[cause]())
    assert cause in run("inspect", tmp_path / "x.recipe", frames, memory_mb=400).refusal


def test_a_huge_file_is_no_recipe(frames, tmp_path):
    with (tmp_path / "x.recipe").open("wb") as sparse:
        sparse.truncate(2**32)
    assert "is over 256 MB" in run("inspect", tmp_path / "x.recipe", frames, memory_mb=400).refusal
