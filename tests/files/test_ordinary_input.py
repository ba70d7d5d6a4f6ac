"""Images, masks and folders as people really save them give what clean ones give."""

import os
import shutil
import unicodedata

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.images import read_frame, write_image
from edge.recipe.archive import load_recipe
from export.data.dataset import read_dataset
from export.teaching.teach import Options, teach
from tests.files.commands import QUICK, SIZE


def in_mode(mode, **options):
    return lambda path, frame: Image.fromarray(frame).convert(mode).save(path, **options)


def turned(orientation, quarters, **options):
    def save(path, frame):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(np.rot90(frame, quarters)).save(path, exif=exif, **options)

    return save


def deep(factor, channels=1):
    return lambda path, frame: write_image(path, cv2.merge([frame.astype(np.uint16) * factor] * channels))


def with_palette(path, frame):
    picture = Image.fromarray(255 - frame)
    picture.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    picture.save(path)


PLAIN = [
    *[(suffix, in_mode("L")) for suffix in (".PNG", ".bmp", ".BMP", ".tif", ".TIFF", ".pgm")],
    *[(suffix, with_palette) for suffix in (".png", ".bmp", ".tif")],
    (".png", in_mode("LA")),
    (".tif", in_mode("L", compression="tiff_lzw")),
]
AS_COLOUR = [
    *[(end, in_mode(mode, lossless=True)) for end in (".png", ".tif", ".bmp", ".webp") for mode in ("RGB", "RGBA")],
    *[(suffix, turned(6, 1, lossless=True)) for suffix in (".png", ".tif", ".webp")],
]
BITS_16 = [(suffix, save) for suffix in (".png", ".tif") for save in (deep(257), deep(256, 3))]
JPEG = [
    (".JPG", in_mode("L", quality=97)),
    (".jpeg", in_mode("RGB", quality=97, progressive=True)),
    (".jfif", in_mode("CMYK", quality=97)),
    *[(".jpg", turned(*turn, quality=97)) for turn in ((3, 2), (6, 1), (8, 3))],
]


def near_size(width, height):
    return ".png", lambda path, frame: write_image(
        path, cv2.resize(frame, (width, height), None, 0, 0, cv2.INTER_LANCZOS4)
    )


def saved(frames, folder, forms):
    """A copy of `frames` whose files take the forms in turn."""
    shutil.copytree(frames / "ground_truth", folder / "ground_truth")
    sources = [*sorted(frames.glob("good/*")), *sorted(frames.glob("hole/*"))]
    for index, source in enumerate(sources):
        suffix, save = forms[index % len(forms)]
        target = folder / source.relative_to(frames).with_suffix(suffix)
        target.parent.mkdir(exist_ok=True)
        save(target, read_frame(source))
    return folder


def taught(call, folder, *words):
    result = call("teach", folder, "-o", folder.parent / "taught.recipe", *QUICK, *words)
    assert (result.status, result.errors) == (0, "")
    return (folder.parent / "taught.recipe").read_bytes()


def figures(call, recipe, folder):
    result = call("evaluate", recipe, folder)
    assert (result.status, result.errors) == (0, "")
    lines = result.output.replace(recipe.name, "the recipe").splitlines()
    return [line.partition(", such as")[0] for line in lines if " ms" not in line]


def verdicts(call, recipe, folder):
    return call("inspect", recipe, folder / "good", folder / "hole", "--json").verdicts


@pytest.fixture(scope="module")
def quick(frames, tmp_path_factory):
    """What `taught` makes of the clean frames."""
    path = tmp_path_factory.mktemp("quick") / "quick.recipe"
    teach(frames, Options(detectors=QUICK[1:])).save(path)
    return path


@pytest.fixture(autouse=True)
def short_sweep(monkeypatch):
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 1)


def test_lossless_forms_give_the_very_same_verdicts(call, quick, frames, tmp_path):
    clean = verdicts(call, quick, frames)
    for index, form in enumerate([*PLAIN, *AS_COLOUR, *BITS_16]):
        assert verdicts(call, quick, saved(frames, tmp_path / str(index), [form])) == clean, (index, form[0])


@pytest.mark.parametrize("forms", [PLAIN, AS_COLOUR])
def test_mixed_lossless_forms_teach_and_evaluate_alike(call, quick, frames, tmp_path, forms):
    folder = saved(frames, tmp_path / "saved", forms)
    assert taught(call, folder) == quick.read_bytes()
    assert figures(call, quick, folder) == figures(call, quick, frames)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_files_lose_nothing_and_their_depth_is_the_recipes(call, quick, frames, tmp_path, bits):
    factor = 2 ** (bits - 8)

    def hot(path, frame):
        pixels = frame.astype(np.uint16) * factor
        pixels[0, 0] = min(2**bits, 65535)
        write_image(path, pixels)

    folder = saved(frames, tmp_path / "saved", [(".png", deep(factor)), (".tif", deep(factor, 3))])
    taught(call, folder)
    recipe, clean = tmp_path / "taught.recipe", verdicts(call, quick, frames)
    assert verdicts(call, recipe, folder) == verdicts(call, recipe, frames) == clean
    assert figures(call, recipe, folder) == figures(call, quick, frames)
    with_hot_pixel = verdicts(call, recipe, saved(frames, tmp_path / "hot", [(".png", hot)]))
    assert [line["verdict"] for line in with_hot_pixel] == [line["verdict"] for line in clean]
    dim = saved(
        frames, tmp_path / "dim", [(".png", lambda path, frame: write_image(path, np.uint16(frame) * factor // 16))]
    )
    assert {line["verdict"] for line in verdicts(call, recipe, dim)} == {"reject"}


def test_an_8_bit_recipe_takes_12_bit_files_only_when_told_to(call, quick, frames, tmp_path):
    """Such a file cannot be told from a 16-bit one that was taken with a sixteenth of the light."""
    folder = saved(frames, tmp_path / "saved", [(".png", deep(16))])
    result = call("inspect", quick, folder / "good")
    assert result.status == 2 and "--bits" in result.errors and "pass" not in result.output.split()
    assert call("teach", frames, "-o", tmp_path / "told.recipe", *QUICK, "--bits", "12").status == 0
    assert verdicts(call, tmp_path / "told.recipe", folder) == verdicts(call, quick, frames)


@pytest.mark.parametrize("forms", [JPEG, [near_size(164, 123), near_size(156, 117), near_size(160, 120)]])
def test_jpeg_and_nearly_right_sizes_give_the_same_verdicts(call, recipe, frames, tmp_path, forms):
    folder = saved(frames, tmp_path / "saved", forms)
    assert call("teach", folder / "good", "-o", tmp_path / "own.recipe").status == 0
    assert load_recipe(tmp_path / "own.recipe").manifest.view == load_recipe(recipe).manifest.view
    for pair in ((recipe, folder), (tmp_path / "own.recipe", frames)):
        assert [line["reason"] for line in verdicts(call, *pair)] == [None] * 8 + ["defect"] * 3


# Where good frames, faulty frames and masks lie, and the folder that is given.
LAYOUTS = [
    ("Good/{}.png", "hole/{}.png", "Ground_Truth/Hole/{}_MASK.PNG", ""),
    ("OK/{}.png", "hole/{}.png", "masks/{}.png", ""),
    ("good frames/pièce n° {}.png", "hole/trou é {}.png", "hole/trou e\u0301 {}_mask.bmp", ""),
    ("good/run{}/a.png", "hole/run{}/a.png", "hole/run{}/a_mask.png", ""),
    ("good_run{}/a.png", "hole/images/{}.png", "hole/masks/{}.tif", ""),
    ("Train/good/{}.png", "Train/hole/{}.png", "ground_truth/hole/{}_mask.png", ""),
    ("train/good/{}.png", "train/hole/{}.png", "masks/train/hole/{}.png", "train"),
]
CLUTTER = ("Thumbs.db", ".DS_Store", "._000.png", "notes.txt", "__MACOSX/a.png", "@eaDir/000.png/THUMB.jpg")


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout[2])
def test_layouts_teach_and_evaluate_alike(call, quick, frames, tmp_path, layout):
    root = tmp_path / "données d'été [1]"
    for source, pattern in zip(("good", "hole", "ground_truth/hole"), layout, strict=False):
        for number, path in enumerate(sorted((frames / source).iterdir())):
            target = root / pattern.format(number + 7)  # 10 must follow 9
            write_image(target, read_frame(path))
            for clutter in (folder / name for folder in (root, target.parent) for name in CLUTTER):
                clutter.parent.mkdir(parents=True, exist_ok=True)
                clutter.write_text("clutter")
    data = read_dataset(root / layout[3])
    assert [(sample.kind, sample.read_mask(SIZE).tobytes()) for sample in data.faulty] == [
        (sample.kind, sample.read_mask(SIZE).tobytes()) for sample in read_dataset(frames).faulty
    ]
    assert taught(call, root / layout[3]) == quick.read_bytes()
    inner = next(root.glob("[Tt]rain"), root)
    assert figures(call, quick, inner) == figures(call, quick, frames)


def test_the_good_folder_itself_may_hold_a_folder_per_run(call, frames, tmp_path):
    for number, path in enumerate(sorted((frames / "good").iterdir())):
        write_image(tmp_path / "Good" / f"run {number // 4}" / f"{number % 4}.png", read_frame(path))
    assert taught(call, tmp_path / "Good") == taught(call, shutil.copytree(frames / "good", tmp_path / "plain"))


@pytest.mark.parametrize("name", ["NG", "NOK", "not good", "good and bad", "normal wear", "pass mark"])
def test_other_names_are_kinds_of_defect(frames, tmp_path, name):
    shutil.copytree(frames / "good", tmp_path / "OK")
    shutil.copytree(frames / "hole", tmp_path / name)
    assert read_dataset(tmp_path).kinds == [name]


@pytest.mark.parametrize(
    ("name", "kind"), [(unicodedata.normalize("NFD", "nœud é"), "nœud é"), (os.fsdecode(b"tach\xe9"), "tach?")]
)
def test_a_kind_is_accepted_as_it_is_typed(call, frames, tmp_path, name, kind):
    shutil.copytree(frames / "good", tmp_path / "in" / "good")
    shutil.copytree(frames / "hole", tmp_path / "in" / name)
    shutil.copytree(frames / "ground_truth" / "hole", tmp_path / "in" / "masks" / name)
    write_image(tmp_path / "in" / "good" / f"{name}.png", np.zeros(SIZE[::-1], np.uint8))  # named, as left out
    taught(call, tmp_path / "in", "--accept", kind)
    assert load_recipe(tmp_path / "taught.recipe").manifest.accept == (kind,)


MASKS = {
    "0 and 1": (".png", lambda path, mask: write_image(path, mask // 255)),
    "0 and 1 in 16 bits": (".png", lambda path, mask: write_image(path, np.uint16(mask // 255))),
    "16 bits": (".tif", deep(257)),
    "1 bit": (".png", in_mode("1")),
    "alpha": (".png", in_mode("RGBA")),
    "palette": (".png", with_palette),
    "dark red": (".png", lambda path, mask: write_image(path, cv2.merge([0 * mask, 0 * mask, mask // 2 + mask % 2]))),
    "JPEG": (".jpg", in_mode("L", quality=90)),
}


@pytest.mark.parametrize("form", MASKS)
def test_masks_read_alike(frames, tmp_path, form):
    clean, (suffix, save) = read_dataset(frames).faulty[0].read_mask(SIZE), MASKS[form]
    shutil.copytree(frames / "hole", tmp_path / "hole")
    save(tmp_path / "hole" / f"000_mask{suffix}", clean)
    assert np.array_equal(read_dataset(tmp_path).faulty[0].read_mask(SIZE), clean)
