"""`tune compile --report`."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import test_dims
from onnx_models import Model
from tune_tools import run

NAME = "</td><script>alert('é')</script>&amp;\"x"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.rows, self.in_cell = [], [], [], False
        self.text = Path(path).read_text(encoding="utf-8")
        self.feed(self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


@pytest.fixture(autouse=True)
def _work_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    m = Model()
    x = m.op("Sin", m.conv(m.input(1, 16, 8, 8), 16, 32, 3, out="ABCD"), out="sine")
    m.conv(x, 32, 32, 3, out=NAME)
    Path("m.onnx").write_bytes(m.proto().SerializeToString().replace(b"ABCD", b"A\xff\x01D"))
    np.savez("data", x=np.random.default_rng(1).normal(size=(40, 16, 8, 8)).astype(np.float32))


def compile_model(*options, model="m.onnx", status=0):
    return run("tune", "compile", model, "-o", "m.tuned", "--json", *options, status=status)


def test_the_page_stands_alone_and_agrees_with_the_summary():
    options = ["--calibration", "data.npz", "--routines", "cpu:qint8", "--report", "r.html"]
    summary = json.loads(compile_model(*options).stdout)
    page = Page("r.html")
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert not {"src", "href"} & {name for name, _ in page.attributes}
    assert "url(" not in page.text

    output, *layers = [row for row in page.rows if row]
    assert output[0] == NAME
    assert output[1].startswith(f"{summary['error']['outputs'][0]['sqnr_db']:.1f} (")
    stored = json.loads(run("tune", "inspect", "m.tuned", "--json").stdout)["layers"]
    assert [row[1] for row in layers] == [layer["op"] for layer in stored]
    assert all(row[4] or row[3] == "with the layer above" for row in layers)
    by_name = {row[0]: row for row in layers}
    assert by_name[NAME][2] == by_name["A\ufffd\ufffdD"][2] == "int8"
    assert by_name["sine"][-1] == "no int8 routine"


def test_a_search_gives_a_curve_and_sensitivities():
    options = ["--routines", "cpu,cpu:qint8", "--min-sqnr", "45", "--report", "r.html"]
    compile_model("--calibration", "data.npz", *options)
    page = Page("r.html")
    assert "budget: SQNR of 45 dB" in page.text
    assert page.text.count('<circle class="chosen"') == 1
    [layer] = [row for row in page.rows if row[:2] == [NAME, "conv"]]
    assert 30 < float(layer[-2]) < 60


def test_each_entry_point_has_a_section():
    compile_model("--report", "r.html", *test_dims.DIM, model=test_dims.save_encoder("e.onnx"))
    page = Page("r.html")
    assert page.tags.count("details") == page.text.count("No samples were run") == 3


@pytest.mark.parametrize("path", ["missing/r.html", "m.onnx", "m.tuned"])
def test_a_bad_path_is_refused_before_anything_is_written(path):
    assert path in compile_model("--report", path, status=1).stderr
    assert not Path("m.tuned").exists()
