"""Labels from class folders and from tables."""

import json
from unicodedata import normalize

import numpy as np
import onnx
import pytest
from PIL import Image

from onnx_models import Model
from sample_models import compile_json
from tune_tools import run

# The model's class for an image is its brightest channel.
CLASSES = [2, 0, 1, 1, 2, 0]
NAMES = ["Zebra", "ant", "bee 2"]
FILES = [f"my images/{number}.png" for number in range(len(CLASSES))]
ROWS = list(zip(FILES, CLASSES, strict=True))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    model = Model()
    model.op("MatMul", model.op("Flatten", model.input(1, 3, 2, 2)), np.eye(3).repeat(4, 0))
    path = tmp_path_factory.mktemp("classifier") / "model.onnx"
    onnx.save(model.proto(), path)
    compile_json(path)
    return path


def save_image(path, channel):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (2, 2), ["red", "lime", "blue"][channel]).save(path)


@pytest.fixture
def images(tmp_path):
    for file, channel in ROWS:
        save_image(tmp_path / file, channel)
    return tmp_path / "my images"


def score(source, data, *options, status=0):
    """Correct predictions and labels, or the message."""
    options = [*options, "--image-scale=1"] if data.suffix != ".npz" else options
    tuned = source.with_suffix(".tuned")
    result = run("tune-run", tuned, "--input", data, "--json", *options, status=status)
    if status:
        return result.stderr
    report = json.loads(result.stdout)
    return report["correct"], report["labels"]


@pytest.mark.parametrize("names", [NAMES, ["000", "01", "2"], ["10 b", "10a", "9"]])
def test_class_folders_are_numbers_or_sorted(source, tmp_path, names):
    for number, channel in enumerate(CLASSES):
        save_image(tmp_path / names[channel] / f"more/{number}.png", channel)
    (tmp_path / ".ipynb_checkpoints").mkdir()
    assert score(source, tmp_path) == (6, 6)


def test_a_missing_class_shifts_no_label(source, tmp_path):
    save_image(tmp_path / "numbers/2/a.png", 2)
    assert score(source, tmp_path / "numbers") == (1, 1)
    for channel in (0, 2):
        save_image(tmp_path / "names" / NAMES[channel] / "a.png", channel)
    assert "the labels are 2 class names" in score(source, tmp_path / "names", status=1)
    (tmp_path / "names" / NAMES[1]).mkdir()
    assert score(source, tmp_path / "names") == (2, 2)
    save_image(tmp_path / "names/loose.png", 0)
    assert "loose.png' lies outside the class folders" in score(
        source, tmp_path / "names", status=1
    )


def test_numbers_that_sort_otherwise_as_text_need_an_order(tmp_path):
    """The model's class is a grey image's level, and it was trained in text order."""
    model, centres = Model(), np.arange(12.0)
    scores = model.op(
        "MatMul", model.op("Flatten", model.input(1, 1, 2, 2)), np.tile(centres / 2, (4, 1))
    )
    source = model.save(tmp_path / "model.onnx", model.op("Sub", scores, centres**2))
    compile_json(source)
    names, data = sorted(map(str, range(12))), tmp_path / "data"
    for level, name in enumerate(names):
        (data / name).mkdir(parents=True)
        Image.new("L", (2, 2), level).save(data / name / "a.png")
    listed = tmp_path / "labels.csv"
    listed.write_text("".join(f"data/{name}/a.png,{name}\n" for name in names))
    for samples in (data, listed):
        assert "give --class-order text" in score(source, samples, status=1)
        assert score(source, samples, "--class-order=text") == (12, 12)
        assert score(source, samples, "--class-order=number") == (2, 12)
    assert score(source, data, "--labels", listed) == (2, 12)
    assert score(source, data, "--labels", listed, "--class-order=text") == (12, 12)

    options = ["--validation", data, "--image-scale=1"]
    evaluate = ["tune", "eval", source, source.with_suffix(".tuned"), *options, "--json"]
    assert "--class-order" in run(*evaluate).stderr
    for report in (
        json.loads(run(*evaluate, "--class-order=text").stdout),
        compile_json(source, *options, "--class-order=text")["error"],
    ):
        assert report["outputs"][0]["accuracy"]["float"] == 1

    # Some of the classes can only be numbers.
    (data / "5").rename(tmp_path / "5")
    assert score(source, data) == (2, 11)


def table(header, row, rows=ROWS):
    lines = [row.format(file=f, label=c, name=NAMES[c], i=i) for i, (f, c) in enumerate(rows)]
    return "\n".join([header, *lines, ""])


TABLES = {
    "csv": table("file,label", "{file},{label}"),
    "tsv": table("file\tlabel", "{file}\t{label}"),
    "semicolons": table("sep=;\nFile Name;Class", "{file};{label}"),
    "no header": table("", "{file},{label}"),
    "other header": table("Datei,Klasse", "{file},{label}"),
    "label first": table("", "{label},{file}"),
    "spaces": table("", "{file} {label}"),
    "quotes": table('"path", "label"', '"{file}", "{label}"'),
    "pandas": table(",file,label", "{i},{file},{label}.0"),
    "names": table("file,class", "{file},{name}"),
    "more columns": table("note,class,image,class_id", '"a ""b"",\nc",x{i},{file},{label}'),
    "title and gaps": table("Test set 2,,\n,,\nfile,label,", "{file},{label},\n,,\n"),
    "CRLF and mark": "\ufeff" + table("file,label", "{file},{label}").replace("\n", "\r\n"),
    "backslashes": table("file,label", "{file},{label}").replace("/", "\\"),
    "shuffled": table("file,label", "./{file},{label}", ROWS[::-1]),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_is_data_or_gives_labels(source, images, tmp_path, form):
    for name in ("labels.CSV", "labels.txt"):
        (tmp_path / name).write_bytes(TABLES[form].encode())
        assert score(source, tmp_path / name) == (6, 6)
    assert score(source, images, "--labels", tmp_path / name) == (6, 6)


@pytest.mark.parametrize(
    "text",
    [
        table("id,label", "{i},{label}"),
        table("", "{i}.png,{label}") + "other.png,1\n",
        table("label", "{label}"),
        table("", "{name}"),
    ],
)
def test_labels_go_by_name_or_by_order(source, images, tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    assert score(source, images, "--labels", tmp_path / "labels.csv") == (6, 6)


@pytest.mark.parametrize("forms", [["NFC"], ["NFD"], ["NFC", "NFD"]])
def test_class_names_sort_alike_in_either_unicode_form(source, images, tmp_path, forms):
    names = ["ant", "fox", "élan"]
    lines = [normalize(forms[i % len(forms)], names[c]) for i, c in enumerate(CLASSES)]
    (tmp_path / "labels.csv").write_bytes("\n".join(lines).encode())
    assert score(source, images, "--labels", tmp_path / "labels.csv") == (6, 6)


def test_a_table_outranks_other_labels(source, tmp_path):
    data, labels = tmp_path / "data.npz", tmp_path / "labels.csv"
    np.savez(
        data, x=np.eye(3, dtype="f4")[CLASSES, :, None, None] * np.ones((2, 2)), labels=[0] * 6
    )
    assert score(source, data) == (2, 6)
    for text in (
        table("", "{label}"),
        table(",label", "{i},{label}"),
        table("id,y", "{i}.0,{label}"),
    ):
        labels.write_text(text)
        assert score(source, data, "--labels", labels) == (6, 6)
    labels.write_text(TABLES["csv"])
    assert "the samples have no names" in score(source, data, "--labels", labels, status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\n", "has no rows"),
        (table("file,label", "{file},{label}", ROWS[1:]), "has no row for"),
        (TABLES["csv"] + f"{FILES[0]},1\n", "line 8: gives"),
        (TABLES["csv"] + "a.png,N/A\n", "line 8: the label is 'N/A', expected a class number"),
        (TABLES["csv"] + "a.png,1.5\n", "line 8: the label is '1.5'"),
        (TABLES["csv"] + "a.png,\n", "line 8: has no label"),
        (TABLES["csv"] + "a,b.png,1\n", "line 8: has more cells"),
        (TABLES["csv"] + '"a.png,1\n', "line 8: a quote is never closed"),
        (table("file,a,b", "{file},{i},{label}"), "cannot tell which column holds the labels"),
        (table("file,label", "{file},{i}"), "label 3 is 3, expected 0 to 2"),
        ("1\n2\n", "has 2 labels, expected 6"),
    ],
)
def test_names_what_is_wrong_in_a_table(source, images, tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    options = ["--labels", tmp_path / "labels.csv", "-o", tmp_path / "out.npz"]
    assert message in score(source, images, *options, status=1)


@pytest.mark.parametrize(("stored", "listed"), [("\xe9", "e\u0301"), ("e\u0301", "\xe9")])
def test_accents_match_in_either_unicode_form(source, tmp_path, stored, listed):
    save_image(tmp_path / f"images/{stored}.png", 1)
    (tmp_path / "labels.csv").write_bytes(f"images/{listed}.png,1\n".encode())
    assert score(source, tmp_path / "labels.csv") == (1, 1)
    assert score(source, tmp_path / "images", "--labels", tmp_path / "labels.csv") == (1, 1)


def test_one_row_does_not_label_two_files(source, tmp_path):
    for folder in "ab":
        save_image(tmp_path / folder / "0.png", 0)
    (tmp_path / "labels.csv").write_text("0.png,0\n")
    message = score(source, tmp_path, "--labels", tmp_path / "labels.csv", status=1)
    assert "give more of its path" in message


def test_labels_are_for_the_validation_data(source, images, tmp_path):
    np.savez(tmp_path / "data.npz", x=np.random.default_rng(0).uniform(0, 255, (9, 3, 2, 2)))
    (tmp_path / "labels.csv").write_text(TABLES["csv"])
    (tmp_path / "model.onnx").write_bytes(source.read_bytes())
    summary = compile_json(
        tmp_path / "model.onnx",
        *("--calibration", tmp_path / "data.npz", "--validation", images),
        *("--labels", tmp_path / "labels.csv", "--image-scale=1"),
    )
    assert summary["error"]["samples"] == 6
    assert summary["error"]["outputs"][0]["accuracy"]["float"] == 1


def test_eval_reads_images_and_their_labels(source, images, tmp_path):
    (tmp_path / "labels.csv").write_text(TABLES["names"])
    for data in ([tmp_path / "labels.csv"], [images, "--labels", tmp_path / "labels.csv"]):
        options = ["--validation", *data, "--image-scale=1", "--json"]
        report = json.loads(
            run("tune", "eval", source, source.with_suffix(".tuned"), *options).stdout
        )
        assert report["outputs"][0]["accuracy"]["float"] == 1


def test_labels_that_do_not_fit_stop_a_compile(source, images, tmp_path):
    (tmp_path / "labels.csv").write_text("1\n2\n")
    options = ["--validation", images, "--image-scale=1", "--labels", tmp_path / "labels.csv"]
    result = run("tune", "compile", source, "-o", tmp_path / "out.tuned", *options, status=1)
    assert "has 2 labels, expected 6" in result.stderr
    assert not (tmp_path / "out.tuned").exists()
