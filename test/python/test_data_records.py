"""ONE's HDF5, list and directory input, and random samples."""

import h5py
import numpy as np
import pytest

from sample_models import Echo, compile_json, input_shapes, save_echo
from tune_tools import run

RANDOM = np.random.default_rng(0)
# More than ten, so that the order of names is not that of numbers.
COUNT = 12
FLOATS = (RANDOM.integers(-64, 64, (COUNT, 1, 2, 3)) / 8).astype(np.float32)
IDS = RANDOM.integers(-1000, 1000, (COUNT, 1, 4))
FLAGS = RANDOM.random((COUNT, 5)) < 0.5
ARRAYS = [FLOATS, IDS, FLAGS]
RECORDS = list(zip(*ARRAYS, strict=True))


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return Echo(tmp_path_factory.mktemp("echo"), "float[1, 2, 3]", "int64[1, 4]", "bool[5]")


def assert_clean(arrays):
    for actual, expected in zip(arrays, ARRAYS, strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


def save_hdf5(path, records=RECORDS, raw=False, userblock_size=None, libver=None, **options):
    with h5py.File(path, "w", userblock_size=userblock_size, libver=libver) as file:
        value = file.create_group("value")
        if raw:
            value.attrs["rawData"] = "1"
        for number, record in enumerate(records):
            for index, array in enumerate(record):
                value.create_dataset(f"{number}/{index}", data=array, **options)
    return path


def typed(floats, ids):
    return [(x.astype(floats), y.astype(ids), z) for x, y, z in RECORDS]


def as_bytes(convert):
    return [[convert(array.tobytes()) for array in record] for record in RECORDS]


HDF5_FORMS = {
    "plain": {},
    "big-endian": {"records": typed(">f4", ">i8")},
    "float64 and int32": {"records": typed("<f8", ">i4")},
    "float16": {"records": typed("<f2", "<i2")},
    "no batch axis": {"records": [(x[0], y[0], z) for x, y, z in RECORDS]},
    "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
    "user block": {"userblock_size": 512},
    "raw": {"records": as_bytes(lambda data: np.frombuffer(data, np.uint8)), "raw": True},
    "raw signed": {"records": as_bytes(lambda data: np.frombuffer(data, np.int8)), "raw": True},
    "raw opaque": {"records": as_bytes(np.void), "raw": True},
}


@pytest.mark.parametrize("form", HDF5_FORMS)
def test_reads_hdf5(echo, tmp_path, form):
    assert_clean(echo.read(save_hdf5(tmp_path / "data", **HDF5_FORMS[form])))


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("value/3", None, "/value: has no record '3'"),
        ("value/3/1", None, "/value/3: has no input '1'"),
        ("value/3/2", None, "/value/3: has 2 inputs, but the model has 3"),
        ("value/3/0", np.zeros((3, 2), "f4"), "/value/3/0: has shape 3x2, expected one sample"),
        ("value/3/0", np.zeros((2, 3), "u1"), "/value/3/0: has type uint8, expected f32"),
        ("value/3/0", np.zeros((0, 3), "f4"), "/value/3/0: is empty"),
        ("value/3/0", "text", "/value/3/0: has type string"),
        ("value/3/2", np.full(5, 2), "/value/3/2: the value 2 does not fit in bool"),
        ("value", None, "has no group 'value'"),
    ],
)
def test_names_what_is_wrong_in_hdf5(echo, tmp_path, name, array, message):
    with h5py.File(save_hdf5(tmp_path / "data.h5"), "a") as file:
        del file[name]
        if array is not None:
            file[name] = array
    assert message in echo.refuse(tmp_path / "data.h5")


def test_refuses_hdf5_that_cannot_be_read(echo, tmp_path):
    path = tmp_path / "data.h5"
    assert "holds no records" in echo.refuse(save_hdf5(path, []))
    assert "has 48 bytes, expected 24" in echo.refuse(save_hdf5(path, typed("f8", "i8"), raw=True))
    zeros = [[np.zeros(1000, "f4")]]
    wide = Echo(tmp_path, "float[1000]")
    assert "compressed with 'lzf'" in wide.refuse(save_hdf5(path, zeros, compression="lzf"))
    path.write_bytes(save_hdf5(path).read_bytes()[:-100])
    message = echo.refuse(path)
    assert "truncated" in message
    assert message.count("\n") == 1


def test_says_how_to_save_hdf5_that_is_too_new(echo, tmp_path):
    path = save_hdf5(tmp_path / "data.h5", libver="latest", compression="gzip")
    result = echo.run(path, status=None)
    # Whether it can be read depends on the versions of the two libraries.
    assert result.returncode == 0 or 'libver=("earliest", "v110")' in result.stderr
    assert_clean(echo.read(save_hdf5(path, libver=("earliest", "v110"), compression="gzip")))


def test_symbolic_sizes_come_from_hdf5(tmp_path):
    model = save_echo(tmp_path / "model.onnx", "float[n, t, 3]", "float[n, k]")
    records = [(np.ones((1, t, 3), "f4"), np.ones(4, "f4")) for t in (2, 5, 3, 2)]
    compile_json(model, "--calibration", save_hdf5(tmp_path / "data.h5", records), "--jobs", 3)
    assert input_shapes(model) == [[1, 5, 3], [1, 4]]


def save_directory(folder, name="{}.bin"):
    """One file for each record. Gives their names."""
    folder.mkdir(exist_ok=True)
    names = [name.format(number) for number in range(COUNT)]
    for file, record in zip(names, RECORDS, strict=True):
        (folder / file).write_bytes(b"".join(array.tobytes() for array in record))
    return names


def save_apart(folder, name):
    """One file for each input. Gives their names by record."""
    names = [[name.format(number, index) for index in range(3)] for number in range(COUNT)]
    for files, record in zip(names, RECORDS, strict=True):
        for file, array in zip(files, record, strict=True):
            array.tofile(folder / file)
    return names


@pytest.mark.parametrize("name", ["{}.bin", "{}", "record {}.RAW", "model.circle.input{}"])
def test_reads_a_directory_in_numeric_order(echo, tmp_path, name):
    save_directory(tmp_path, name)
    for stray in (".DS_Store", "._0.bin", "Thumbs.db", "desktop.ini", "README", "datalist.txt"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "old").mkdir()
    assert_clean(echo.read(tmp_path))


LIST_FORMS = {
    "plain": lambda names: "\n".join(names).encode() + b"\n",
    "no last newline": lambda names: "\n".join(names).encode(),
    "CRLF": lambda names: "\r\n".join([*names, ""]).encode(),
    "CR": lambda names: "\r".join(names).encode(),
    "byte-order mark": lambda names: "\n".join(names).encode("utf-8-sig"),
    "UTF-16": lambda names: "\r\n".join(names).encode("utf-16"),
    "blanks": lambda names: "".join(f"\n \t\n  {name} \t\n" for name in names).encode(),
    "comment": lambda names: "\n".join(["# made by a script", *names]).encode(),
    "quotes": lambda names: "".join(f'"{name}"\n' for name in names).encode(),
    "backslashes": lambda names: "\n".join(names).replace("/", "\\").encode(),
}


@pytest.mark.parametrize("form", LIST_FORMS)
def test_reads_a_list_with_paths_from_itself(echo, tmp_path, form):
    names = [f"my größe/{name}" for name in save_directory(tmp_path / "my größe", "a {}.bin")]
    (tmp_path / "list.txt").write_bytes(LIST_FORMS[form](names))
    assert_clean(echo.read(tmp_path / "list.txt"))


@pytest.mark.parametrize(
    ("name", "line"),
    [("{}.input{}", "{} {} {}"), ("a {} {}", "{}  {}\t{}"), ("{} {}", "'{}' {} {}")],
)
def test_reads_a_file_for_each_input(echo, tmp_path, name, line):
    lines = [line.format(*files) for files in save_apart(tmp_path, name)]
    (tmp_path / "list").write_text("\n".join(lines))
    assert_clean(echo.read(tmp_path / "list"))


def test_paths_may_be_from_the_working_directory_unless_that_is_ambiguous(echo, tmp_path):
    names = save_directory(tmp_path / "here")
    (tmp_path / "list.txt").write_text("\n".join(names))
    assert_clean(echo.read("../list.txt", cwd=tmp_path / "here"))
    (tmp_path / "absolute.txt").write_text("".join(f"{tmp_path}/here/{n}\n" for n in names))
    assert_clean(echo.read(tmp_path / "absolute.txt"))
    save_directory(tmp_path)
    assert_clean(echo.read("list.txt", cwd=tmp_path))
    assert "line 1: '0.bin' may be" in echo.refuse("../list.txt", cwd=tmp_path / "here")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\n", "lists no files"),
        ("0.bin\n\nlost one.bin\n", "line 3: there is no file 'lost one.bin'"),
        ("0.in0 0.in9 0.in2", "line 1: there is no file '0.in9'"),
        ("0.in0 0.in1", "has 2 files, expected one, or one for each of 3 inputs"),
        ("0.in1 0.in0 0.in2", "0.in1': has 32 bytes, expected 24 for input 'x0' (1x2x3 f32)"),
        ("f8 0.in1 0.in2", "it may hold float64"),
        ("0.in0 i4 0.in2", "it may hold int32"),
        ("0.in0 0.in1 twos", "has the value 2 for input 'x2', expected 0 or 1"),
        ("f8 i4 twos", "can be split into files in several ways"),
    ],
)
def test_names_what_is_wrong_in_a_list(echo, tmp_path, text, message):
    save_directory(tmp_path)
    save_apart(tmp_path, "{}.in{}")
    FLOATS[0].astype("f8").tofile(tmp_path / "f8")
    IDS[0].astype("i4").tofile(tmp_path / "i4")
    (tmp_path / "twos").write_bytes(b"\2" * 5)
    (tmp_path / "i4 twos").touch()
    (tmp_path / "list.txt").write_text(text)
    assert message in echo.refuse(tmp_path / "list.txt")


def test_reads_numpy_files_from_a_folder_or_a_list(echo, tmp_path):
    for number, (x0, x1, x2) in enumerate(RECORDS):
        with open(tmp_path / f"{number}.NPZ", "wb") as file:
            np.savez(file, x0=x0.astype(">f8"), x1=x1.astype("i4"), x2=x2)
    (tmp_path / "._0.NPZ").write_text("stray")
    (tmp_path / "list.txt").write_text("".join(f"{number}.NPZ\n" for number in range(COUNT)))
    assert_clean(echo.read(tmp_path))
    assert_clean(echo.read(tmp_path / "list.txt"))


def test_the_format_can_be_given_as_one_spells_it(echo, tmp_path):
    names = save_directory(tmp_path / "raw", "{}.txt")
    (tmp_path / "list.csv").write_text("".join(f"raw/{name}\n" for name in names))
    save_hdf5(tmp_path / "data")
    kinds = {"raw": ["dir", "directory"], "list.csv": ["list", "filelist"], "data": ["h5", "hdf5"]}
    for data, names in kinds.items():
        for name in names:
            assert_clean(echo.read(tmp_path / data, "--input_data_format", name))
    assert "is not an HDF5 file" in echo.refuse(tmp_path / "list.csv", "--input-data-format=h5")
    assert "is a directory" in echo.refuse(tmp_path / "raw", "--input-data-format=list")
    assert "expected one of" in echo.refuse(tmp_path / "raw", "--input-data-format=zip", status=2)


def test_each_set_of_samples_has_its_own_format(tmp_path):
    save_directory(tmp_path / "raw", "{}.txt")
    raw, hdf5 = tmp_path / "raw", save_hdf5(tmp_path / "data.h5", RECORDS[:5])
    model = save_echo(tmp_path / "model.onnx", "float[1, 2, 3]", "int64[1, 4]", "bool[5]")
    options = ["--calibration", raw, "--validation", hdf5, "--input_data_format", "dir"]
    assert compile_json(model, "--no-budget", *options)["error"]["samples"] == 5
    options = ["--calibration", hdf5, "--validation", raw, "--validation-format", "dir"]
    assert compile_json(model, "--no-budget", *options)["error"]["samples"] == COUNT


def test_an_empty_folder_is_said_before_the_model_is_read(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty/.DS_Store").touch()
    options = ["-o", tmp_path / "out.tuned", "--calibration", tmp_path / "empty"]
    result = run("tune", "compile", tmp_path / "missing.onnx", *options, status=1)
    assert "empty' is a directory with no samples" in result.stderr


def test_samples_without_shapes_ask_for_input_shape(tmp_path):
    model = save_echo(tmp_path / "model.onnx", "float[n, t, 3]")
    (tmp_path / "raw").mkdir()
    FLOATS[0].tofile(tmp_path / "raw/0.bin")
    for data in (tmp_path / "raw", "random"):
        options = ["-o", tmp_path / "out.tuned", "--calibration", data]
        assert "--input-shape" in run("tune", "compile", model, *options, status=1).stderr
        result = run("tune", "compile", model, *options, "--input-shape", "x0=1x2x3")
        assert result.stderr.count("the samples are random") == (data == "random")


def test_random_samples_are_seeded_and_in_ones_ranges(echo):
    assert "warning: the samples are random" in echo.run("random").stderr
    floats, ids, flags = echo.read("random", "--random-count", 500)
    assert -5 <= floats.min() < -4.9 < 4.9 < floats.max() < 5
    assert len(np.unique(floats)) > 0.99 * floats.size
    assert set(ids.flat) == set(range(101))
    assert 0.45 < flags.mean() < 0.55
    np.testing.assert_array_equal(echo.read("random")[0], floats[:3])
    assert (echo.read("random", "--random-seed", 1)[0] != floats[:3]).all()


@pytest.mark.parametrize("option", ["--random-seed=1", "--image-scale=1"])
def test_an_option_with_no_effect_is_wrong_usage(echo, tmp_path, option):
    assert "has no effect" in echo.refuse(save_hdf5(tmp_path / "data.h5"), option, status=2)
    options = ["-o", tmp_path / "out.tuned", "--calibration", tmp_path / "data.h5", option]
    assert "has no effect" in run("tune", "compile", echo.source, *options, status=2).stderr
