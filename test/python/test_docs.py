"""The docs' commands run, their links lead somewhere, and their generated pages are current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import tflite_models
from onnx_models import Model
from tune_tools import run

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    [
        ROOT / "README.md",
        ROOT / "CHANGELOG.md",
        ROOT / "CONTRIBUTING.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("examples/*/*.md"),
    ]
)
SHELL_BLOCK = re.compile(r"(<!-- not run: .+? -->\n)?^```(?:sh|bash)\n((?s:.*?))^```", re.M)


def name_of(page):
    return str(page.relative_to(ROOT))


def commands_of(page):
    # Benchmarks need data sets and a quiet machine.
    if page.name.endswith("benchmarks.md"):
        return ""
    return "".join(code for mark, code in SHELL_BLOCK.findall(page.read_text()) if not mark)


def save_classifier(folder, rng):
    m = Model()
    x = m.op("Relu", m.conv(m.input(1, 3, 4, 4, name="image"), 3, 4))
    m.op("MatMul", m.op("Flatten", x, out="head.flat"), m.random(64, 3), out="scores")
    m.save(folder / "model.onnx")
    for name in "samples", "test", "labelled":
        images = rng.standard_normal((40, 3, 4, 4), np.float32)
        np.savez(folder / f"{name}.npz", image=images, labels=rng.integers(0, 3, 40))
    for output in "model.tuned", "quantized.onnx":
        int8 = ["--calibration", "samples.npz", "--routines", "cpu:qint8"]
        run("tune", "compile", "model.onnx", "-o", output, *int8, cwd=folder)
    (folder / "photos").mkdir()
    for i, pixels in enumerate(rng.integers(0, 256, (3, 8, 8, 3), np.uint8)):
        Image.fromarray(pixels).save(folder / f"photos/{i}.png")
    (folder / "labels.tsv").write_text("".join(f"photos/{i}.png\t{i}\n" for i in range(3)))


def save_circle(folder, rng):
    """It takes the classifier's samples too."""
    m = tflite_models.Model(tflite_models.circle)
    m.conv(m.input(1, 3, 4, 4), 4, 4)
    m.save(folder / "model.circle")
    with h5py.File(folder / "records.h5", "w") as file:
        for i in range(8):
            file[f"value/{i}/0"] = rng.standard_normal((1, 3, 4, 4), np.float32)


def save_encoder(folder, rng):
    m = Model()
    m.op("MatMul", m.input(1, "sequence", 4), m.random(4, 4))
    m.save(folder / "encoder.onnx")
    (folder / "sentences").mkdir()
    for length in 5, 20, 40, 100:
        np.savez(folder / f"sentences/{length}.npz", x=rng.standard_normal((1, length, 4)))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """The files that the docs' commands name."""
    folder = tmp_path_factory.mktemp("inputs")
    for save in save_classifier, save_circle, save_encoder:
        save(folder, np.random.default_rng(0))
    shutil.copy(ROOT / "examples/mlir/model.mlir", folder)
    return folder


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=name_of)
def test_commands_run(page, inputs, tmp_path):
    tools = Path(os.environ["TUNE_BIN"]).resolve()
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(tools.parent)
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", commands_of(page)],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in listed] == []


@pytest.mark.parametrize(
    "command", ["tune compile", "tune calibrate", "tune eval", "tune inspect", "tune-run"]
)
def test_every_option_is_described(command):
    described = set(re.findall(r"--[\w-]+", "".join(page.read_text() for page in PAGES)))
    offered = set(re.findall(r"--[\w-]+", run(*command.split(), "--help").stdout))
    assert offered - described <= {"--help", "--version"}


def test_the_references_are_current():
    llvm = Path(os.environ["TUNE_LLVM_BIN"]).parent
    script = ROOT / "scripts/write_references.py"
    subprocess.run([sys.executable, script, "--check", "--llvm", llvm], check=True)
