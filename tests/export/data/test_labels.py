"""Label files as tools and people write them."""

import base64
import json
import shutil
from itertools import product
from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.errors import PickglassError
from edge.images import read_frame, write_image
from edge.recipe.archive import load_recipe
from export.data.dataset import read_dataset
from tests import labelling
from tests.labelling import FORMATS, WITH_SHAPES, labelled, write

SIZE = (96, 64)
KIND = "nœud é"
MASK = np.zeros(SIZE[::-1], np.uint8)
MASK[10:22, 60:80] = 255
YOLO = "0 0.729167 0.25 0.208333 0.1875\n"


def frame(seed, mask=0):
    return np.where(mask, 40, np.random.default_rng(seed).normal(140, 4, SIZE[::-1])).astype(np.uint8)


def frames(good=2, suffix="png", **options):
    faulty = [labelled(f"b{n}.{suffix}", frame(n, MASK), MASK, KIND, **options) for n in range(2)]
    return [*(labelled(f"a{n}.{suffix}", frame(n + 2), **options) for n in range(good)), *faulty]


def put(root, *names):
    for name in names:
        write_image(root / name, frame(0))
    return root


def kinds(root, split="train", **options):
    data = read_dataset(root, split, **options)
    return {each.path.relative_to(root).as_posix(): each.kind for each in [*data.good, *data.faulty]}


def assert_read(data):
    assert [each.path.stem for each in data.good] == ["a0", "a1"]
    assert [(each.path.stem, each.kind) for each in data.faulty] == [("b0", KIND), ("b1", KIND)]
    assert all(np.array_equal(each.read_mask(SIZE), MASK) for each in data.faulty)


@pytest.mark.parametrize(
    ("name", "turn", "as_stored"),
    [
        *product(WITH_SHAPES, [1], [False]),
        *product(["COCO packed", "label_img", "excel_boxes"], [6, 3], [False, True]),
        *product(["voc", "labelme", "label_studio"], [8], [True]),
    ],
)
def test_every_format_gives_the_same_masks_whichever_way_up(tmp_path, name, turn, as_stored):
    FORMATS[name](tmp_path, frames(suffix="jpg", turn=turn, as_stored=as_stored))
    assert_read(read_dataset(tmp_path))


@pytest.mark.parametrize(
    ("name", "inner"),
    [
        *[(name, "images") for name in ("COCO box", "ultralytics", "cvat", "excel_boxes")],
        ("ultralytics", "images/train"),
        ("voc", "JPEGImages"),
        ("roboflow_coco", "train"),
    ],
)
def test_labels_beside_the_given_folder_are_found(tmp_path, monkeypatch, name, inner):
    FORMATS[name](tmp_path, frames())
    assert_read(read_dataset(tmp_path / inner))
    monkeypatch.chdir(tmp_path / inner)
    assert_read(read_dataset(Path()))
    assert_read(read_dataset(Path("..") / (tmp_path / inner).name, "test"))


def test_labels_teach_and_evaluate_as_folders_and_masks_do(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 1)
    for each in frames(8):
        each.save(tmp_path / "folders" / (KIND if each.boxes else "good"))
        if each.boxes:
            write_image(tmp_path / "folders" / KIND / f"{each.stem}_mask.png", MASK)
    labelling.ultralytics(tmp_path / "labelled", frames(8))
    taught = []
    for folder in tmp_path / "folders", tmp_path / "labelled":
        assert main(["teach", str(folder), "-o", str(tmp_path / "a.recipe"), "--detector", "cues"]) == 0
        recipe = load_recipe(tmp_path / "a.recipe")
        taught.append((recipe.files, recipe.manifest.detectors))
        assert main(["evaluate", str(tmp_path / "a.recipe"), str(folder), "--min-caught", "100"]) == 0
    assert taught[0] == taught[1]
    assert "Read YOLO labels: 2 of 10 frames have a defect." in capsys.readouterr().out


@pytest.mark.parametrize("name", FORMATS)
def test_a_label_whose_image_is_missing_stops(tmp_path, name):
    FORMATS[name](tmp_path, frames())
    next(tmp_path.rglob("b1.png")).unlink()
    with pytest.raises(PickglassError, match=r"has labels for .*b1.*which is not in"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "0 0.5 0.5 0.1"),
        ("a.txt", "0 48 32 10 10"),
        ("a.txt", "a scratch near the top"),
        ("a.txt", f"{YOLO}0 nan 0.5 0.1 0.1"),
        ("a.json", '{"shapes": [{"label": "hole", "poi'),
        ("a.json", '{"shapes": [{"label": "hole", "points": [[1, 2]], "shape_type": "star"}]}'),
        ("a.json", '{"objects": [{"classTitle": "hole"}]}'),
        ("a.json", ""),
        ("a.xml", "<annotation><object><name>hole</name><bndbox><xmin>1</xmin></bndbox></object></annotation>"),
        ("a.xml", "<annotation><object>"),
        ("annotations.json", '{"foo": 1}'),
        ("export.json", '{"images": [{"id": 1, "file_name": "a.png"}], "annotations": [{"image_id": 2}]}'),
        ("via.json", '{"a.png123": {"filename": "a.png", "regions": [{"shape_attributes": {}}]}}'),
        ("labels.xlsx", "PK"),
        ("metadata.jsonl", '{"file_name": "a.png", "objects": {"bbox": [[1, 2, 3, 4]]}}\n' * 2),
        ("output.manifest", '{"source-ref": "s3://bucket/a.png", "anomaly-label": 1}'),
        ("labels.yaml", "a.png: hole"),
        ("results.json", '[{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]}]'),
        ("truth.json", '{"a": "hole", "b": "good"}'),
        ("NG.txt", "a.png"),
        ("export.json", ""),
        ("list.csv", ""),
        ("list.csv", "file,label\na.png,\nb.png,"),
        ("labels.csv", "foo,bar\n1,2"),
        ("labels.txt", "a.png hole\nb.png good"),
        ("_annotations.txt", "a.png 1,2,30,40,0"),
        ("list.csv", "file,Befund\na.png,Riss"),
        ("list.csv", "file,label\na.png,yes"),
        ("list.csv", "file,result\na.png,1"),
        ("list.csv", "file,class,xmin,ymin,xmax,ymax\na.png,hole,1,two,3,4"),
        ("list.csv", "file,class,xmin,ymin,xmax,ymax\na.png,hole,1,5,2,5,30,5,40,5"),
    ],
)
def test_labels_that_cannot_be_understood_stop(tmp_path, name, text):
    write(put(tmp_path, "a.png", "b.png") / name, text)
    with pytest.raises(PickglassError, match=f"cannot understand the labels in .*{name}"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.txt", "The labels of a.png, and its defects, are elsewhere."),
        ("notes.txt", "Shift 2.\nThe lamp was new from a.png on.\nNo defects.\nAsk in the lab."),
        ("files.txt", "a.png\nb.png"),
        ("a.txt", "[camera]\nExposure=100\nGain: 2"),
        ("a.json", '{"ExposureTime": 100, "file": "a.png"}'),
        ("settings.json", '{"exposure": 100, // by hand'),
        ("settings.xml", "<camera><gain>2</gain></camera>"),
        ("matrix.txt", "1200 0 640 0 1200 480"),
        ("log.csv", "file,time,exposure\na.png,12:00,100"),
        ("stock.csv", "name,type\nbolt,M4"),
        ("verdicts.json", '{"path": "a.png", "verdict": "pass", "defects": []}\n' * 2),
        ("verdicts.txt", "pass      0.50  a.png\nREJECT    2.00  b.png  (defect at 1,2, by cues)"),
        ("a.json", '{"entry":{"id":3,"defects":[]}}'),
        ("a.json", '{"shape": [64, 96], "gain": 2}'),
        ("teach.txt", "pickglass teach . --ignore 1,2,3,4,5,6 --ignore-on .drawn.png -o cloth.recipe\n"),
        ("config.yaml", "names: ["),
        ("budget.xlsx", "PK"),
        ("backup.zip", "PK"),
        ("verdicts.jsonl", '{"path": "a.png", "verdict": "pass", "defects": []}\n' * 2),
        ("coco.yaml", "# such as a.png\nnames: [label]"),
    ],
)
def test_other_files_are_no_labels(tmp_path, name, text):
    write(put(tmp_path, "a.png", "b.png") / name, text)
    data = read_dataset(tmp_path)
    assert (len(data.good), data.faulty, data.notes) == (2, [], ())


@pytest.mark.parametrize(
    ("text", "kind", "has_mask"),
    [
        ("a.png,hole\nb.png,OK", "hole", False),
        ("Line 2, Monday\n\nFile Name;Defect type;\n a.png ;hole;\n;;\nb.png;none;", "hole", False),
        ("file,x1,y1,x2,y2\n,px,px,px,px\na.png,60,10,80,22\nTotal,60,10,80,22", "defect", True),
        ("image_id,label\na,1\nb,0", "class 1", False),
        ("path,is_defective\na.png,TRUE\nb.png,FALSE", "defective", False),
        ("file,ok\na.png,0\nb.png,1", "defect", False),
        ("file,Prüfung\na.png,NG\nb.png,OK", "NG", False),
        ("file,status,kind\na.png,NG,hole\nb.png,OK,", "hole", False),
        ("filename, hole, stain\na.png, 1, 0\nb.png, 0, 0", "hole", False),
        ("a.png,60,10,80,22,hole\nb.png,,,,,", "hole", True),
        ('"image","xmin","ymin","xmax","ymax","label"\n"a.png",60,10,80,22,"hole"', "hole", True),
        ("file,x1,y1,x2,y2\na.png,60,10,80,22\nb.png,0,0,0,0", "defect", True),
        ("file,class,cx,cy,w,h\na.png,0,0.729167,0.25,0.208333,0.1875", "class 0", True),
        ('image_id,width,height,bbox\na,192,128,"[120, 20, 40, 24]"', "defect", True),
        ("label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\nhole,60,10,20,12,a.png", "hole", True),
        (
            f"ImageId,ClassId,EncodedPixels\na.png,3,{' '.join(f'{64 * x + 11} 12' for x in range(60, 80))}\nb.png,3,",
            "class 3",
            True,
        ),
    ],
)
def test_tables_as_people_write_them(tmp_path, text, kind, has_mask):
    write(put(tmp_path, "a.png", "b.png") / "sheet.csv", text)
    assert kinds(tmp_path) == {"a.png": kind, "b.png": None}
    assert np.array_equal(read_dataset(tmp_path).faulty[0].read_mask(SIZE), MASK if has_mask else None)


def test_a_frame_that_a_list_of_good_and_faulty_ones_omits_is_not_taken_as_good(tmp_path):
    write(
        put(tmp_path, "a.png", "b.png", "c.png", "d.png") / "labels.csv", "file,label\na.png,hole\nb.png,good\nc.png,"
    )
    assert kinds(tmp_path) == {"a.png": "hole", "b.png": None}
    assert "Left out c.png, d.png" in read_dataset(tmp_path).notes[-1]


def png(image):
    return base64.b64encode(cv2.imencode(".png", image)[1]).decode()


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ({"points": [[60, 10], [80, 10], [70, 30]]}, 200),
        ({"shape_type": "circle", "points": [[70, 16], [70, 26]]}, 314),
        ({"shape_type": "line", "points": [[60, 16], [80, 16]]}, 300),
        ({"shape_type": "linestrip", "points": [[60, 16], [70, 16], [70, 26]]}, 300),
        ({"shape_type": "point", "points": [[70, 16]]}, 85),
        ({"shape_type": "mask", "points": [[60, 10], [79, 21]], "mask": png(np.tri(12, 20, 6, np.uint8))}, 150),
    ],
)
def test_labelme_shapes_and_its_own_copy_of_the_picture(tmp_path, shape, area):
    content = {"shapes": [{"label": "hole", **shape}], "imagePath": "gone.png", "imageData": png(frame(5))}
    write(put(tmp_path, "b.png") / "a.json", json.dumps(content))
    (sample,) = read_dataset(tmp_path).faulty
    mask = sample.read_mask(SIZE)
    assert np.array_equal(read_frame(sample.path), frame(5))
    assert mask[16, 70] and np.count_nonzero(mask) == pytest.approx(area, rel=0.2)


def test_cvat_masks_run_along_rows(tmp_path):
    shape = '<mask label="hole" rle="0, 3, 2, 1" left="60" top="10" width="3" height="2"/>'
    write(put(tmp_path, "a.png") / "annotations.xml", f'<annotations><image name="a.png">{shape}</image></annotations>')
    marked = np.argwhere(read_dataset(tmp_path).faulty[0].read_mask(SIZE)).tolist()
    assert marked == [[10, 60], [10, 61], [10, 62], [11, 62]]


def test_equal_names_in_different_folders(tmp_path):
    put(tmp_path, "images/mon/1.png", "images/tue/1.png")
    expected = {"images/mon/1.png": None, "images/tue/1.png": "hole"}
    write(tmp_path / "labels.csv", "path,x1,y1,x2,y2,class\nD:\\qa\\Tue\\1.png,1,1,9,9,hole")
    assert kinds(tmp_path) == expected
    write(tmp_path / "labels.csv", "path,x1,y1,x2,y2,class\n1.png,1,1,9,9,hole")
    with pytest.raises(PickglassError, match="could belong to"):
        kinds(tmp_path)
    (tmp_path / "labels.csv").unlink()
    write(tmp_path / "labels" / "tue" / "1.txt", YOLO)
    write(tmp_path / "labels" / "mon" / "1.txt", "")
    write(tmp_path / "classes.txt", "hole")
    assert kinds(tmp_path) == expected
    shutil.rmtree(tmp_path / "images" / "tue")
    with pytest.raises(PickglassError, match="both point at"):
        kinds(tmp_path)


def test_teaching_reads_nothing_of_the_test_split(tmp_path):
    for split in "train", "valid", "test":
        put(tmp_path / split / "images", "1.png", "2.png")
        write(tmp_path / split / "labels" / "1.txt", "damaged" if split == "test" else YOLO)
    write(tmp_path / "data.yaml", "train: ../train/images\nnames: ['no']")
    assert kinds(tmp_path) == {"train/images/1.png": "no", "train/images/2.png": None}
    assert kinds(tmp_path / "train") == {"images/1.png": "no", "images/2.png": None}
    with pytest.raises(PickglassError, match=r"test.labels.1\.txt"):
        kinds(tmp_path, "test")
    shutil.rmtree(tmp_path / "test")
    assert kinds(tmp_path, "test") == {"valid/images/1.png": "no", "valid/images/2.png": None}


@pytest.mark.parametrize("told_by", ["lists", "column", "file names"])
def test_splits_that_only_files_tell(tmp_path, told_by):
    if told_by == "lists":
        labelling.voc(tmp_path, frames())
        write(tmp_path / "ImageSets" / "Main" / "train.txt", "a0\nb0")
        write(tmp_path / "ImageSets" / "Main" / "test.txt", "a1\nb1")
    else:
        put(tmp_path / "JPEGImages", "a0.png", "a1.png", "b0.png", "b1.png")
    if told_by == "column":
        write(tmp_path / "all.csv", "file,label,split\na0,ok,train\nb0,NG,train\na1,ok,test\nb1,NG,test")
    for number, split in enumerate(("train", "test") * (told_by == "file names")):
        write(tmp_path / f"{split}_labels.csv", f"file,label\na{number}.png,ok\nb{number}.png,NG")
    assert list(kinds(tmp_path)) == ["JPEGImages/a0.png", "JPEGImages/b0.png"]
    assert list(kinds(tmp_path / "JPEGImages")) == ["a0.png", "b0.png"]
    assert list(kinds(tmp_path, "test")) == ["JPEGImages/a1.png", "JPEGImages/b1.png"]


def test_equal_names_in_two_splits_with_their_labels_apart(tmp_path):
    for split, kind in ("train", "hole"), ("val", "stain"):
        put(tmp_path / f"{split}2017", "1.png")
        content = {"images": [{"id": 1, "file_name": "1.png"}], "categories": [{"id": 1, "name": kind}]}
        content["annotations"] = [{"image_id": 1, "category_id": 1}]
        write(tmp_path / "annotations" / f"instances_{split}2017.json", json.dumps(content))
    assert (kinds(tmp_path), kinds(tmp_path, "test")) == ({"train2017/1.png": "hole"}, {"val2017/1.png": "stain"})
    assert kinds(tmp_path / "val2017") == {"1.png": "stain"}


def test_another_projects_labels_above_the_folder_do_not_count(tmp_path):
    put(tmp_path / "frames", "a.png")
    write(tmp_path / "labels" / "other.txt", YOLO)
    write(tmp_path / "other.csv", "file,label\nother.png,hole")
    assert kinds(tmp_path / "frames") == {"a.png": None}


@pytest.mark.parametrize(
    ("folder", "name", "text"),
    [
        ("boards", "labels/a.txt", YOLO),
        ("boards", "boards_labels/a.txt", YOLO),
        ("boards", "boards.csv", "file,label\na.png,hole"),
        ("images/monday", "labels/monday/a.txt", YOLO),
    ],
)
def test_labels_beside_a_folder_of_any_name_are_found(tmp_path, folder, name, text):
    write(tmp_path / "cloth_labels" / "b.txt", YOLO)
    write(tmp_path / name, text)
    assert [each.path.name for each in read_dataset(put(tmp_path / folder, "a.png", "b.png")).faulty] == ["a.png"]


def test_broken_labels_beside_the_folder_stop(tmp_path):
    write(tmp_path / "boards.csv", "file,Befund\na.png,Riss")
    with pytest.raises(PickglassError, match=r"cannot understand the labels in .*boards\.csv"):
        read_dataset(put(tmp_path / "boards", "a.png"))


def test_labels_that_fit_two_folders_are_not_guessed(tmp_path):
    write(put(tmp_path, "oak/a.png", "pine/a.png") / "labels" / "a.txt", YOLO)
    with pytest.raises(PickglassError, match="could belong to"):
        read_dataset(tmp_path / "oak")


@pytest.mark.parametrize(
    ("name", "member", "text"),
    [("export.zip", "obj_train_data/a.txt", YOLO), ("Monday.xlsx", "xl/sharedStrings.xml", "<t>a.png</t>")],
)
def test_packed_labels_stop(tmp_path, name, member, text):
    with ZipFile(put(tmp_path, "a.png", "b.png") / name, "w") as packed:
        packed.writestr(member, text)
    with pytest.raises(PickglassError, match=name):
        read_dataset(tmp_path)
    if name.endswith(".zip"):
        write(tmp_path / member, text)
        assert kinds(tmp_path) == {"a.png": "class 0", "b.png": None}


@pytest.mark.parametrize("inner", ["", "images"])
def test_masks_beside_a_folder_of_images_sort_its_frames(tmp_path, inner):
    put(tmp_path / "images", "a.png", "b.png", "c.png")
    write_image(tmp_path / "masks" / "a.png", MASK)
    write_image(tmp_path / "masks" / "b.png", 0 * MASK)
    assert list(kinds(tmp_path / inner).values()) == [None, None, "defect"]
    assert np.array_equal(read_dataset(tmp_path / inner).faulty[0].read_mask(SIZE), MASK)


@pytest.mark.parametrize(
    ("names", "inner"),
    [
        (["good/a.png", "good/rejects/b.png"], ""),
        (["good/a.png", "good/rejects/b.png"], "good"),
        (["OK_1.png", "NG_2.png"], ""),
        (["NG/a.png", "NG/b.png"], "NG"),
    ],
)
def test_what_its_name_calls_faulty_is_not_taught_as_good(tmp_path, names, inner):
    with pytest.raises(PickglassError, match=r"faulty|kind of defect"):
        read_dataset(put(tmp_path, *names) / inner)


def test_names_that_only_seem_to_say_faulty(tmp_path):
    put(tmp_path, "one/no_defect_1.png", "one/ring.png", "two/defect_cam_1.png", "good/reject_1.png", "good/2.png")
    assert not any(kind for name in ("one", "two", "good") for kind in kinds(tmp_path / name).values())


def test_a_few_chinese_letters_are_read_as_utf_8(tmp_path):
    images = [{"id": n, "file_name": f"img_{n}.png", "width": 96, "height": 64} for n in range(20)]
    content = {"images": images, "categories": [{"id": 1, "name": "噶刀抄挨"}]}
    content["annotations"] = [{"image_id": 1, "category_id": 1}]
    put(tmp_path, *(image["file_name"] for image in images))
    (tmp_path / "coco.json").write_bytes(json.dumps(content, ensure_ascii=False).encode())
    assert read_dataset(tmp_path).kinds == ["噶刀抄挨"]


def test_unlabeled_is_no_kind_of_defect(tmp_path):
    write(put(tmp_path, "a.png", "b.png") / "_classes.csv", "filename, Unlabeled, hole\na.png, 0, 1\nb.png, 1, 0")
    assert kinds(tmp_path) == {"a.png": "hole"}


BOX = {"x": 62.5, "y": 15.625, "width": 20.8333, "height": 18.75, "original_width": 96, "original_height": 64}
TURNED = BOX | {"x": 83.3333, "width": 12.5, "height": 31.25, "rotation": 90, "rectanglelabels": ["hole"]}
CORNERS = "".join(
    f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate([(60, 10), (80, 10), (80, 22), (60, 22)])
)
CENTRED = {"label": "hole", "coordinates": {"x": 70, "y": 16, "width": 20, "height": 12}}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "short.json",
            json.dumps([{"image": "/data/local-files/?d=x%5Ca.png", "annotation_id": 1, "label": [TURNED]}]),
        ),
        (
            "project.csv",
            'id,image,label\n1,/data/upload/1/0a1b2c3d-a.png,"{}"'.format(json.dumps([TURNED]).replace('"', '""')),
        ),
        ("a.json", json.dumps([{"image": "a.png", "annotations": [CENTRED]}])),
        ("a.xml", f"<annotation><object><name>hole</name><polygon>{CORNERS}</polygon></object></annotation>"),
        ("a.txt", "hole 0,729167 0,25 0,208333 0,1875 0,93"),
    ],
)
def test_rarer_forms(tmp_path, name, text):
    write(put(tmp_path, "a.png") / name, text)
    (sample,) = read_dataset(tmp_path).faulty
    assert sample.kind == "hole" and np.array_equal(sample.read_mask(SIZE), MASK)


def test_folders_and_labels_together(tmp_path):
    put(tmp_path, "good/1.png", "stain/2.png", "stain/3.png")
    write(tmp_path / "stain" / "2.txt", YOLO)
    assert kinds(tmp_path) == {"good/1.png": None, "stain/2.png": "class 0", "stain/3.png": "stain"}
    write(tmp_path / "good" / "1.txt", YOLO)
    with pytest.raises(PickglassError, match="among the good frames"):
        kinds(tmp_path)


def test_an_accepted_kind_excuses_no_other_in_its_frame(tmp_path):
    rows = ["a.png,1,1,9,9,knot", "a.png,20,1,29,9,knot", "a.png,60,10,80,22,split", "b.png,1,1,9,9,knot"]
    write(put(tmp_path, "a.png", "b.png") / "labels.csv", "\n".join(rows))
    assert kinds(tmp_path, accept=["knot"]) == {"a.png": "split", "b.png": "knot"}
    assert np.array_equal(read_dataset(tmp_path, accept=["knot"]).faulty[0].read_mask(SIZE), MASK)


@pytest.mark.parametrize(
    ("row", "cause"), [("a.png,96,64,hole,200,10,220,20", "lies outside"), ("a.png,64,96,hole,1,1,9,9", "64x96")]
)
def test_labels_of_another_picture_are_refused(tmp_path, row, cause):
    write(put(tmp_path, "a.png") / "labels.csv", f"filename,width,height,class,xmin,ymin,xmax,ymax\n{row}")
    with pytest.raises(PickglassError, match=f"labels.csv.*{cause}"):
        read_dataset(tmp_path).faulty[0].read_mask(SIZE)
