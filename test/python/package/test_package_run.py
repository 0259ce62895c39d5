"""Running a model from Python."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from package_models import INT8, convnet, images, parse, sequence_model, sequences

import tune_mlir
from tune_tools import run

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.array([2, 0], np.int64)


@pytest.fixture(scope="module")
def pair():
    return tune_mlir.compile(
        parse("""m (float[2, 3] a, int64[2] b) => (float[2, 2] picked, float[2, 3] twice)
            { picked = Gather<axis = 1>(a, b) twice = Add(a, a) }""")
    )


def test_a_saved_model_gives_what_the_tool_and_onnx_runtime_give(tmp_path):
    source, x = convnet(), images(1, seed=1)
    model = tune_mlir.compile(source, calibration=images(20), **INT8)
    ((name, actual),) = model.run({"x": x}).items()
    (expected,) = onnxruntime.InferenceSession(source.SerializeToString()).run(None, {"x": x})
    assert 0 < np.abs(actual - expected).max() < 0.05 * np.abs(expected).max()

    model.save(tmp_path / "m.tuned")
    loaded = tune_mlir.load(tmp_path / "m.tuned", threads=2)
    assert (model.threads, loaded.threads) == (1, 2)
    assert loaded.entry_points == model.entry_points
    assert loaded.layers == model.layers
    np.testing.assert_array_equal(loaded.run(x)[name], actual)
    np.save(tmp_path / "x.npy", x)
    run("tune-run", "m.tuned", "--input", "x.npy", "-o", "y.npz", cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")[name][0], actual)


def test_a_nan_for_an_integer_layer_names_the_input():
    model, x = tune_mlir.compile(convnet(), calibration=images(20), **INT8), images(1)
    x.flat[7] = np.nan
    with pytest.raises(tune_mlir.BadInputError, match="input 'x': element 7 is NaN"):
        model.run(x)


def test_the_layers_of_a_replaced_file_are_refused(tmp_path, pair):
    pair.save(tmp_path / "m.tuned")
    loaded = tune_mlir.load(tmp_path / "m.tuned")
    tune_mlir.compile(convnet(), output=tmp_path / "m.tuned")
    with pytest.raises(tune_mlir.BadInputError, match="has changed since"):
        _ = loaded.layers


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "m.tuned").write_bytes(b"nonsense")
    with pytest.raises(tune_mlir.BadInputError, match=r"m\.tuned"):
        tune_mlir.load(tmp_path / "m.tuned")


@pytest.mark.parametrize(
    "a",
    [
        np.asfortranarray(A),
        np.repeat(A, 2, axis=1)[:, ::2],
        A[::-1].copy()[::-1],
        np.broadcast_to(A[0], (2, 3)),
        A.astype(">f4"),
        np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1).reshape(2, 3),
        np.frombuffer(A.tobytes(), np.float32).reshape(2, 3),
    ],
    ids=["fortran", "strided", "reversed", "broadcast", "swapped", "unaligned", "read-only"],
)
def test_any_layout_gives_the_right_answer(pair, a):
    outputs = pair.run({"b": B, "a": a})
    assert list(outputs) == ["picked", "twice"]
    np.testing.assert_array_equal(outputs["picked"], a[:, B])
    np.testing.assert_array_equal(outputs["twice"], 2 * a)


@pytest.mark.parametrize(
    ("inputs", "out", "message"),
    [
        ({"a": A, "c": B}, None, "the inputs have the names 'a', 'c', expected 'a', 'b'"),
        ({"a": A}, None, "the inputs have the names 'a', expected 'a', 'b'"),
        ({"a": A, "b": B, 3: B}, None, "the inputs have the names 'a', 'b', 3, expected 'a', 'b'"),
        (A, None, "the inputs are a ndarray, expected a dict with 'a', 'b'"),
        ({"a": A.T, "b": B}, None, "input 'a' has shape (3, 2), expected (2, 3)"),
        ({"a": np.float64(A), "b": B}, None, "input 'a' has type float64, expected float32"),
        ({"a": A, "b": None}, None, "input 'b' has type object, expected int64"),
        ({"a": A, "b": B}, {"y": A}, "out has the names 'y', expected some of 'picked', 'twice'"),
        ({"a": A, "b": B}, {"picked": A}, "output 'picked' has shape (2, 3), expected (2, 2)"),
        ({"a": A, "b": B}, {"twice": A}, "output 'twice' overlaps input 'a'"),
        ({"a": A, "b": B}, {"twice": np.asfortranarray(A)}, "expected a writable array in C order"),
    ],
)
def test_a_wrong_name_shape_or_type_says_what_was_expected(pair, inputs, out, message):
    with pytest.raises(tune_mlir.UsageError) as caught:
        pair.run(inputs, out=out)
    assert message in str(caught.value)


def test_a_failed_run_leaves_the_model_usable(pair):
    with pytest.raises(tune_mlir.BadInputError, match="picked"):
        pair.run({"a": A, "b": B + 5})
    np.testing.assert_array_equal(pair.run({"a": A, "b": B})["picked"], A[:, B])


def test_nothing_is_copied():
    model = tune_mlir.compile(parse("m (float[500000] x) => (float[500000] y) { y = Neg(x) }"))
    x, y = np.ones(500000, np.float32), np.zeros(500000, np.float32)
    tracemalloc.start()
    outputs = model.run(x, out={"y": y})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert outputs["y"] is y
    np.testing.assert_array_equal(y, -x)


def test_the_shapes_pick_the_entry_point():
    model = tune_mlir.compile(sequence_model(), dim={"length": [2, 7]}, input_shape="x=1x7x2")
    assert [entry.inputs[0].shape for entry in model.entry_points] == [(1, 2, 2), (1, 7, 2)]
    assert len({layer["entry"] for layer in model.layers}) == 2
    short, long, other, _ = (batch[:1] for batch in sequences())
    for x in (short, long, other):
        expected = np.maximum(x @ np.float32([[1, 2], [-1, 0.5]]), 0)
        np.testing.assert_allclose(model.run(x)["y"], expected, atol=1e-6)
    with pytest.raises(
        tune_mlir.UsageError, match="axis 0 of input 'x' is 2, but it is fixed at 1"
    ):
        model.run(np.concatenate([long, long]))


def test_quantized_and_short_ports_take_their_own_types():
    source, x = convnet(), images(1)
    model = tune_mlir.compile(
        source, calibration=images(20), input_type="uint8", output_type="bfloat16", **INT8
    )
    (port,) = model.inputs
    with pytest.raises(tune_mlir.UsageError, match="expected uint8 with scale"):
        model.run(x)
    (bits,) = model.run(np.uint8(np.round(x / port.scale) + port.zero_point)).values()
    (expected,) = tune_mlir.compile(source).run(x).values()
    assert model.outputs[0].type == "bf16"
    actual = (np.uint32(bits) << 16).view(np.float32)
    np.testing.assert_allclose(actual, expected, atol=0.05 * np.abs(expected).max())


def test_threads_share_a_model():
    model = tune_mlir.compile(convnet())
    samples = [image[np.newaxis] for image in images(200)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(model.run, samples)), list(map(model.run, samples)))


def test_a_run_releases_the_gil():
    text = "m (float[256, 256] x) => (float[256, 256] y) { y = MatMul(x, x) }"
    model, x = tune_mlir.compile(parse(text)), np.ones((256, 256), np.float32)
    out = {"y": np.empty_like(x)}
    go, seen = threading.Event(), []
    thread = threading.Thread(target=lambda: seen.append(go.wait()))
    thread.start()
    # With this interval, the other thread runs only if this one lets it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        assert any(model.run(x, out=out) and seen for _ in range(20000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_runs_a_model_with_threads():
    text = "m (float[256, 256] x) => (float[256, 256] y) { y = MatMul(x, x) }"
    model, x = tune_mlir.compile(parse(text), threads=2), np.ones((256, 256), np.float32)
    model.run(x)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(model.run(x)["y"], 256), daemon=True
    )
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_the_only_output_needs_no_name(pair):
    model = tune_mlir.compile(parse("m (float[1] x) => (float[1] y) { y = Neg(x) }"))
    y = np.zeros(1, np.float32)
    model.run(np.float32([2]), out=y)
    assert y[0] == -2
    with pytest.raises(tune_mlir.UsageError, match="expected a dict with 'picked', 'twice'"):
        pair.run({"a": A, "b": B}, out=y)


def test_a_loaded_model_can_be_pickled_and_evaluated(tmp_path):
    compiled = tune_mlir.compile(convnet(), output=tmp_path / "m.tuned")
    with pytest.raises(TypeError, match="save it"):
        pickle.dumps(compiled)
    copy = pickle.loads(pickle.dumps(tune_mlir.load(tmp_path / "m.tuned", threads=2)))
    assert copy.threads == 2
    np.testing.assert_equal(copy.run(images(1)), compiled.run(images(1)))
    assert tune_mlir.evaluate(convnet(), copy, validation=images(3))["samples"] == 3


def test_python_may_exit_while_a_daemon_thread_runs(tmp_path):
    tune_mlir.compile(convnet(), output=tmp_path / "m.tuned")
    script = """if True:
        import sys, threading, numpy, tune_mlir
        model, started = tune_mlir.load(sys.argv[1]), threading.Event()
        def serve():
            while model.run(numpy.zeros((1, 4, 8, 8), "f4")):
                started.set()
        threading.Thread(target=serve, daemon=True).start()
        started.wait()"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "m.tuned"], check=False)
    assert done.returncode == 0
