"""PyTorch's models and DLPack. The tests that export are skipped without PyTorch."""

import numpy as np
import pytest
from run_time_cases import draw

import tune_mlir
from onnx_flow import Flow


class Exported:
    """As an `ONNXProgram`, it makes a new proto each time."""

    @property
    def model_proto(self):
        m = Flow()

        def within(name, *modules):
            scopes = repr(["", *modules, "op"])
            m.nodes[-1].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
            return name

        x = first = m.input(1, 8)
        for _ in range(2):
            x = within(m.dense(x, 8, 8), "block", "block.fc")
            x = within(m.op("Add", x, m.random(8)), "block", "block.fc")
            x = within(m.op("Softmax", x), "block")
        is_high = m.op("Greater", m.total(first), 0.0)
        chosen = m.branch(is_high, lambda: x, lambda: m.op("Neg", x))
        return m.proto(within(m.dense(chosen, 8, 3, out="linear"), "head"))


def test_layers_take_their_modules_names():
    model = tune_mlir.compile(Exported())
    names = [layer["name"] for layer in model.layers if layer["op"] in {"matmul", "softmax"}]
    assert names == ["block.fc", "block/softmax", "block.fc_1", "block/softmax_1", "head"]
    plain = tune_mlir.compile(Exported().model_proto)
    for x in draw(1, 8), -draw(1, 8):
        np.testing.assert_allclose(model.run(x)["linear"], plain.run(x)["linear"], atol=1e-6)


class Packed:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def test_dlpack_serves_as_samples_and_inputs():
    x = draw(20, 8)
    model = tune_mlir.compile(Exported(), calibration=Packed(x), routines="cpu:qint8")
    np.testing.assert_array_equal(model.run(Packed(x[:1]))["linear"], model.run(x[:1])["linear"])


@pytest.fixture
def torch():
    pytest.importorskip("onnxscript")
    return pytest.importorskip("torch")


@pytest.mark.parametrize("form", ["loader", "items", "file", "exported"])
def test_a_module_in_training_mode(torch, tmp_path, form):
    nn = torch.nn
    module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Dropout(), nn.Conv2d(8, 4, 1))
    x = torch.from_numpy(draw(20, 3, 9, 9))
    np.savez(tmp_path / "x.npz", image=x.double())
    samples = {"loader": torch.utils.data.DataLoader(x, 4), "items": iter(x)}
    source = torch.export.export(module.eval(), (x[:3],)) if form == "exported" else module
    module.train()
    model = tune_mlir.compile(
        source, calibration=samples.get(form, tmp_path / "x.npz"), min_sqnr=60
    )
    assert module.training
    assert [layer["name"] for layer in model.layers if layer["op"] == "conv"] == ["0", "3"]
    (found,) = model.run(x[:3]).values()
    np.testing.assert_allclose(found, module.eval()(x[:3]).detach(), atol=1e-2)


def test_samples_go_by_name_and_open_the_axes_that_vary(torch):
    class Pooled(torch.nn.Module):
        def forward(self, values, scale=None, weights=None):
            return {"total": (values * weights[..., None]).sum(1)}

    samples = [{"weights": draw(1, n), "values": draw(1, n, 4), "ids": [n]} for n in (1, 5, 7)]
    model = tune_mlir.compile(Pooled(), calibration=samples, routines="cpu")
    inputs = {"values": draw(3, 11, 4), "weights": draw(3, 11)}
    expected = Pooled()(**inputs)["total"]
    np.testing.assert_allclose(model.run(inputs)["total"], expected, atol=1e-5)


def test_a_module_needs_samples_that_it_takes(torch):
    with pytest.raises(tune_mlir.UsageError, match="needs samples as its example"):
        tune_mlir.compile(torch.nn.Linear(4, 2))
    with pytest.raises(tune_mlir.BadInputError, match="does not take the first samples"):
        tune_mlir.compile(torch.nn.Linear(4, 2), calibration=draw(8, 5))


def test_sizes_that_were_not_traced_are_refused(torch):
    class Stepped(torch.nn.Module):
        def forward(self, x):
            return x.exp() if 3 < x.shape[1] < 9 else x.sin()

    model = tune_mlir.compile(Stepped(), calibration=[draw(1, 5), draw(1, 6)], routines="cpu")
    assert [layer["op"] for layer in model.layers] == ["math"]
    x = draw(3, 8)
    np.testing.assert_allclose(model.run(x)["output"], np.exp(x), rtol=1e-5)
    for length in 3, 9:
        with pytest.raises(tune_mlir.Error, match="exported sizes"):
            model.run(draw(1, length))


def test_samples_without_a_batch_axis(torch):
    class Centred(torch.nn.Module):
        def forward(self, x):
            return x - x.mean(1, keepdim=True)

    x = torch.from_numpy(draw(8, 6, 4))
    model = tune_mlir.compile(Centred(), calibration=torch.utils.data.TensorDataset(x))
    np.testing.assert_allclose(model.run(x)["output"], Centred()(x), atol=0.1)
    with pytest.raises(tune_mlir.UsageError, match="both as a batch and as one sample"):
        tune_mlir.compile(Centred(), calibration=list(x))


def test_keywords_reach_the_module_and_keys_name_its_outputs(torch):
    class Masked(torch.nn.Module):
        def forward(self, x, **others):
            y = x * others.get("mask", 1)
            return {"mean": y.mean(1) * 2, "x": y.exp()}

    inputs = {"x": draw(8, 4), "mask": draw(8, 4) ** 2}
    model = tune_mlir.compile(Masked(), calibration=inputs | {"id": np.arange(8)}, routines="cpu")
    found, y = model.run(inputs), inputs["x"] * inputs["mask"]
    np.testing.assert_allclose(found["mean"], y.mean(1) * 2, atol=1e-5)
    np.testing.assert_allclose(found["x_out"], np.exp(y), rtol=1e-4)


def test_an_array_that_misses_its_parameter_is_named(torch):
    class Masked(torch.nn.Module):
        def forward(self, x, mask=1):
            return x.exp() * mask

    with pytest.warns(tune_mlir.TuneWarning, match="traced without .'maks'."):
        tune_mlir.compile(Masked(), calibration={"x": draw(8, 4), "maks": draw(8, 4)})


def test_a_module_that_changes_is_refused_and_restored(torch):
    class Counting(torch.nn.Module):
        def forward(self, x):
            return x + self.count.add_(1)

    module = Counting()
    module.register_buffer("count", torch.zeros(4))
    with pytest.raises(tune_mlir.UsageError, match=r"changes the buffers .'count'."):
        tune_mlir.compile(module, calibration=draw(8, 4))
    assert not module.count.any()
