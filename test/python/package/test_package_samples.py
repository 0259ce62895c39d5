"""What may hold samples, and calibration in shards."""

import glob
import multiprocessing
import os
import re
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import onnx
import pytest
from onnxruntime.quantization import CalibrationDataReader
from package_models import INT8, convnet, images, parse, sequence_model, sequences

import tune_mlir

X = images(12)
# It depends on the samples' order.
ORDERED = {"method": "moving_average", "moving_avg_batch": 1}


class Tensor:
    """What the package uses of a PyTorch tensor that needs a gradient."""

    def __init__(self, array, attached=True):
        self.array, self.attached = array, attached

    def detach(self):
        return Tensor(self.array, attached=False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self.attached
        return self.array


class Reader(CalibrationDataReader):
    def __init__(self):
        self.rest = iter(X)

    def get_next(self):
        return next(({"x": image[np.newaxis]} for image in self.rest), None)


class Dataset:
    def __len__(self):
        return len(X)

    def __getitem__(self, index):
        return Tensor(X[index % len(X)]), index


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(convnet(), "model.onnx")
    np.savez("samples.npz", x=X)


@pytest.mark.parametrize(
    "samples",
    [
        X,
        X[:, np.newaxis],
        np.asfortranarray(X, np.float64),
        X.astype(">f4"),
        {"x": X, "text": ["ignored"] * 12},
        Tensor(X),
        list(X),
        (X[i : i + 5] for i in range(0, 12, 5)),
        [[Tensor(X[:8]), Tensor(np.arange(8))], [Tensor(X[8:]), Tensor(np.arange(4))]],
        [({"x": image}, {"boxes": []}) for image in X],
        [{"x": image, "boxes": np.zeros((0, 4)), "masks": [[1], [1, 2]]} for image in X],
        (X, np.arange(12)),
        Reader(),
        Dataset(),
    ],
    ids=lambda samples: type(samples).__name__,
)
def test_every_kind_gives_the_ranges_of_the_file(samples):
    expected = tune_mlir.calibrate("model.onnx", calibration="samples.npz", **ORDERED)
    assert tune_mlir.calibrate("model.onnx", calibration=samples, **ORDERED) == expected


def test_a_large_array_is_converted_on_disk(monkeypatch):
    monkeypatch.setattr("tune_mlir._samples._MOST_BYTES_TO_COPY", 100)
    found = tune_mlir.calibrate("model.onnx", calibration=np.float64(X), **ORDERED)
    assert found == tune_mlir.calibrate("model.onnx", calibration=X, **ORDERED)


def test_a_lazy_array_is_read_in_slices(monkeypatch):
    class Lazy:
        dtype, shape = X.dtype, X.shape

        def __array__(self, dtype=None, copy=None):
            raise MemoryError

        def __getitem__(self, rows):
            assert len(X[rows]) <= 5
            return X[rows]

    monkeypatch.setattr("tune_mlir._samples._MOST_BYTES_TO_COPY", X[:5].nbytes)
    found = tune_mlir.calibrate("model.onnx", calibration=Lazy(), **ORDERED)
    assert found == tune_mlir.calibrate("model.onnx", calibration=X, **ORDERED)


def test_batches_fill_a_compiled_batch():
    source = parse("m (float[n, 4] x) => (float[n, 4] y) { y = Neg(x) }")
    x, labels = -np.eye(4, dtype=np.float32), [0, 1, 2, 0]
    shape = {"input_shape": {"x": (2, 4)}}
    error = tune_mlir.compile(source, validation=[(x, labels)] * 3, **shape).summary["error"]
    assert error["samples"] == 6
    assert error["outputs"][0]["accuracy"]["tuned"] == 0.75
    short = [(x[:3], labels[:3]), (x, labels), (x[3:], labels[3:])]
    error = tune_mlir.compile(source, validation=short, **shape).summary["error"]
    assert error["samples"] == 5
    assert error["outputs"][0]["accuracy"]["tuned"] == 0.75


def test_a_first_axis_that_is_mixed_is_a_length():
    source = parse("m (float[n, 4] x) => (float[n, 4] y) { y = Softmax<axis = 0>(x) }")
    x = np.ones((6, 4), np.float32)
    model = tune_mlir.compile(source, validation=[x[:3], x, x[:5]])
    assert model.inputs[0].shape == (6, 4)
    assert model.summary["error"]["samples"] == 3


def test_batches_give_the_model_of_the_file():
    tune_mlir.compile("model.onnx", calibration="samples.npz", output="a.tuned", **INT8)
    tune_mlir.compile("model.onnx", calibration=Reader(), output="b.tuned", **INT8)
    assert np.array_equal(np.fromfile("a.tuned", np.uint8), np.fromfile("b.tuned", np.uint8))


def test_batches_are_not_kept():
    alive = []

    def generate():
        for seed in range(30):
            batch = images(2, seed)
            alive.append(weakref.ref(batch))
            assert sum(reference() is not None for reference in alive) <= 2
            yield batch

    assert tune_mlir.calibrate("model.onnx", calibration=generate())["samples"] == 60


def test_labels_come_with_the_batches():
    source = parse("m (float[n, 4] x) => (float[n, 4] y) { y = Neg(x) }")
    x = -np.eye(4, dtype=np.float32)
    batches = [(x, np.arange(4)), (x[:2], np.uint16([0, 3]))]
    model = tune_mlir.compile(source, validation=batches)
    assert model.inputs[0].shape == (1, 4)
    (figures,) = model.summary["error"]["outputs"]
    assert figures["accuracy"]["tuned"] == pytest.approx(5 / 6)


def test_batches_may_differ_in_size():
    numbered = [sample for batch in sequences() for sample in batch]
    np.savez("numbered.npz", **{f"x/{i}": sample for i, sample in enumerate(numbered)})
    expected = tune_mlir.calibrate(sequence_model(), calibration="numbered.npz", **ORDERED)
    assert tune_mlir.calibrate(sequence_model(), calibration=sequences(), **ORDERED) == expected
    assert tune_mlir.compile(sequence_model(), calibration=sequences()).inputs[0].shape == (1, 7, 2)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (3, "calibration is a int, expected a path, an array"),
        ([], "'<calibration>': there are no samples"),
        ([X, "a.png"], "calibration: batch 1 is a str, expected an array"),
        ([(X, X, X)], "calibration: batch 0 is a tuple of 3"),
        ([X, {"x": ["text"]}], "calibration: batch 1 has no array of real numbers"),
        ([X, X[:0]], "'calibration[1]': array 'input' has shape 0x4x8x8"),
        ([X, X[:, :3]], "'calibration[1]', array 'input': has shape 12x3x8x8, expected"),
        ([{"a": X, "b": X}], "has no array for input 'x'; it holds 'a' and 'b'"),
        (np.uint8(X > 0), "has type uint8"),
        ([X, X * np.nan], "sample 12"),
    ],
)
def test_bad_samples_are_named(samples, message):
    with pytest.raises(tune_mlir.Error, match=re.escape(message)):
        tune_mlir.compile("model.onnx", calibration=samples, **INT8)


def test_an_iterators_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        tune_mlir.compile("model.onnx", calibration=(X * (1 / n) for n in (1, 0)))


def test_ranges_go_into_compile():
    ranges = tune_mlir.calibrate("model.onnx", calibration=X, method="minmax")
    assert ranges["ranges"]["x"]["max"] == pytest.approx(X.max())
    ranges["ranges"]["x"] = {"min": 0, "max": 25.5}
    model = tune_mlir.compile("model.onnx", ranges=ranges, routines="cpu:qint8", input_type="uint8")
    assert model.inputs[0].scale == pytest.approx(0.1)


@pytest.fixture(scope="module", params=["threads", "processes", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with (
            distributed.LocalCluster(
                n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **settings
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client.get_executor()


@pytest.mark.parametrize(
    ("model", "samples", "options"),
    [
        ("model.onnx", "samples.npz", {}),
        (convnet(), "samples.npz", ORDERED),
        ("model.onnx", X, {"method": "entropy"}),
        ("model.onnx", list(X), {}),
        (sequence_model(), [*sequences(), *(2 * batch for batch in sequences())], ORDERED),
        (
            sequence_model(),
            [batch[0] for batch in sequences()] + sequences(),
            {"dim": {"length": (4, 8)}},
        ),
    ],
    ids=["paths", "proto", "array", "list", "ragged", "dim"],
)
def test_shards_merge_to_the_single_result(executor, model, samples, options):
    tasks = []
    merged = tune_mlir.calibrate(
        model,
        calibration=samples,
        executor=executor,
        shards=3,
        progress=lambda *event: tasks.append(event),
        **options,
    )
    assert merged == tune_mlir.calibrate(model, calibration=samples, **options)
    assert ("calibrating shards", 3, 3) in tasks
    assert "calibrating" not in {task for task, _, _ in tasks}


def test_a_shards_error_comes_back(executor):
    samples = [X, X + 1, X + 2, X * np.nan]
    with pytest.raises(tune_mlir.BadInputError, match=r"from calibration\[2\].*sample 12.*NaN"):
        tune_mlir.calibrate("model.onnx", calibration=samples, executor=executor)


@pytest.mark.filterwarnings("ignore::tune_mlir.TuneWarning")
def test_more_shards_than_samples_and_skipped_samples(monkeypatch):
    monkeypatch.setattr("tune_mlir._calibrate._PENDING_BYTES", 1)
    samples = [*X[:2], *X[2:4] * np.nan, *X[4:7]]
    options = {"skip_non_finite": True, **ORDERED}
    with ThreadPoolExecutor(2) as pool:
        for given in (samples, np.stack(samples)):
            merged = tune_mlir.calibrate("model.onnx", calibration=given, executor=pool, **options)
            assert merged == tune_mlir.calibrate("model.onnx", calibration=given, **options)
            assert merged["samples"] == 5


def test_an_input_with_a_default_is_taken_from_the_samples_or_refused():
    source = parse("""m (float[1, 2] x, float[1, 2] gain) => (float[1, 2] y)
        <float[1, 2] gain = {1, 1}> { y = Mul(x, gain) }""")
    both = {"x": np.ones((1, 2), np.float32), "gain": np.full((1, 2), 5, np.float32)}
    assert (tune_mlir.compile(source, calibration=both, routines="cpu").run(both)["y"] == 5).all()
    with pytest.raises(tune_mlir.UsageError, match="'gain'"):
        tune_mlir.compile(source).run(both)


def test_arrays_and_protos_need_no_temporary_folder(monkeypatch):
    monkeypatch.setenv("TMPDIR", "missing")
    monkeypatch.setattr("tempfile.tempdir", "missing")
    ranges = tune_mlir.calibrate(convnet(), calibration=X)
    model = tune_mlir.compile(convnet(), ranges=ranges, validation=X, report=True)
    assert "<html" in model.report.html
    assert len(model.layers) > 1
    assert tune_mlir.evaluate(convnet(), model, validation=X)["samples"] == len(X)
    with pytest.raises(tune_mlir.BadInputError, match=r"calibration\[0\].*TMPDIR"):
        tune_mlir.calibrate(convnet(), calibration=[X])


def test_an_iterable_may_reuse_its_array():
    def refill():
        buffer = np.empty_like(X[:4])
        for part in np.split(X, 3):
            buffer[:] = part
            yield buffer

    found = tune_mlir.calibrate("model.onnx", calibration=refill(), **ORDERED)
    assert found == tune_mlir.calibrate("model.onnx", calibration=X, **ORDERED)


def test_a_proto_takes_no_weights_from_the_working_directory():
    source = convnet()
    onnx.save(source, "other.onnx", save_as_external_data=True, location="w", size_threshold=0)
    with pytest.raises(tune_mlir.BadInputError, match="'w', but the model is in memory"):
        tune_mlir.compile(source)


def test_a_model_keeps_no_file_of_its_samples_open():
    def open_files():
        # Not sockets and pipes, which the executors of other tests open and close at any time.
        return sum(map(os.path.isfile, glob.glob("/proc/self/fd/*")))

    models = [tune_mlir.compile(convnet(), calibration=list(X), **INT8)]
    before = open_files()
    models += [tune_mlir.compile(convnet(), calibration=list(X), **INT8) for _ in range(2)]
    assert open_files() <= before
