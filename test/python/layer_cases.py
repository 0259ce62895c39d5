"""Each op in its forms, as IR, for the tests of exporters."""

import re

import numpy as np

TYPES = {
    "f32": np.float32,
    "ui8": np.uint8,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "i1": np.bool_,
}
IMAGE = "2x5x4x3xf32"
SHARED_PORTS = """
!t = tensor<2xf32>
func.func @main(%x: !t {tune.name = "x"}) -> (!t {tune.name = "x"}, !t {tune.name = "copy"},
    !t {tune.name = "a"}, !t {tune.name = "b"}, !t {tune.name = "constant"}) {
  %c = tune.constant dense<3.0> : !t
  %0 = tune.binary "b" add %x, %c : (!t, !t) -> !t
  return %x, %x, %0, %0, %c : !t, !t, !t, !t, !t
}"""


class Function:
    """Independent layers in one function, each with inputs and an output of its own."""

    def __init__(self, skipped="$^"):
        """Layers are left out if `skipped` matches their text, followed by their result."""
        self.skipped = skipped
        self.rng = np.random.default_rng(0)
        self.arguments, self.body, self.results, self.samples = [], [], [], {}

    def draw(self, shape, element, low, high):
        if element == "f32":
            return self.rng.uniform(low, high, shape).astype(np.float32)
        return self.rng.integers(low, high, shape).astype(TYPES[element])

    def operand(self, spec, low, high):
        """`=TYPE` is a constant. An input comes reversed and is transposed first."""
        *sizes, element = spec.lstrip("=").split("x")
        shape, name = [int(size) for size in sizes], f"v{len(self.body)}"
        tensor = f"tensor<{spec.lstrip('=')}>"
        if spec.startswith("="):
            data = self.draw(shape, element, low, high).tobytes().hex()
            self.body.append(f'%{name} = tune.constant dense<"0x{data}"> : {tensor}')
            return f"%{name}", tensor
        order = list(np.roll(range(len(shape)), -1).tolist())
        stored = [shape[order.index(axis)] for axis in range(len(shape))]
        given = f"tensor<{''.join(f'{size}x' for size in stored)}{element}>"
        self.samples[f"in_{name}"] = self.draw((4, *stored), element, low, high)
        self.arguments.append(f'%in_{name}: {given} {{tune.name = "in_{name}"}}')
        self.body.append(
            f'%{name} = tune.transpose "{name}" %in_{name} permutation {order}'
            f" : ({given}) -> {tensor}"
        )
        return f"%{name}", tensor

    def layer(self, text, operands, result, low=-3, high=3):
        """An operand may be a tuple with limits of its own."""
        if re.search(self.skipped, f"{text} {result}"):
            return
        specs = [x if isinstance(x, tuple) else (x, low, high) for x in operands]
        values, types = zip(*[self.operand(*spec) for spec in specs], strict=True)
        op, rest = text.format(*values).split(" ", 1)
        name = f"{op}_{len(self.body)}"
        self.body.append(
            f'%{name} = tune.{op} "{name}" {rest} : ({", ".join(types)}) -> tensor<{result}>'
        )
        self.results.append((name, f"tensor<{result}>"))

    def round_results(self):
        """An integer reader makes each layer round its result."""
        for index, (name, tensor) in enumerate(self.results):
            self.body.append(
                f'%{name}_twice = tune.binary "{name}_twice" add %{name}, %{name}'
                f" : ({tensor}, {tensor}) -> {tensor}"
            )
            self.results[index] = (f"{name}_twice", tensor)

    def save(self, path):
        ports = [f'{tensor} {{tune.name = "{name}"}}' for name, tensor in self.results]
        returned = ", ".join(f"%{name}" for name, _ in self.results)
        lines = [
            f"func.func @main({', '.join(self.arguments)}) -> ({', '.join(ports)}) {{",
            *self.body,
            f"return {returned} : {', '.join(tensor for _, tensor in self.results)}",
            "}",
        ]
        path.write_text("\n".join(lines))
        return path


def products(f):
    kernel, bias = "=6x3x2x1xf32", "=6xf32"
    f.layer("conv {}, {}", [IMAGE, "=2x1x1x3xf32"], "2x5x4x2xf32")
    f.layer(
        "conv {}, {} bias {} strides [2, 1] dilations [1, 2] pads [1, 0, 2, 1] groups 3"
        " activation clamp(1.0, 6.0)",
        [IMAGE, kernel, bias],
        "2x3x3x6xf32",
    )
    f.layer(
        "conv {}, {} bias {} residual {} groups 3 activation hard_swish",
        [IMAGE, kernel, bias, "2x3x3x6xf32"],
        "2x3x3x6xf32",
    )
    for rows in ["", "4x", "2x4x"]:
        matrices, result = [f"{rows}5xf32", "=6x5xf32"], f"{rows}6xf32"
        f.layer("matmul {}, {}", matrices, result)
        f.layer("matmul {}, {} bias {} activation clamp(0.0, inf)", [*matrices, bias], result)
        f.layer(
            "matmul {}, {} bias {} residual {} activation gelu", [*matrices, bias, result], result
        )
    f.layer("batch_matmul {}, {}", ["2x3x4x5xf32", "2x1x6x5xf32"], "2x3x4x6xf32")
    heads = ["2x3x8xf32", "2x5x8xf32", "2x5x6xf32"]
    f.layer("attention {}, {}, {} heads 2 scale 0.25", heads, "2x3x6xf32")
    f.layer("attention {}, {}, {} mask {} heads 2 scale 0.25", [*heads, "2x1x1x5xf32"], "2x3x6xf32")


def axes(f):
    window = "{} window [3, 3] strides [2, 1] pads [1, 2, 1, 1]"
    f.layer(f"pool max {window}", [IMAGE], "2x3x5x3xf32")
    for counted in ["0, 0, 0, 0", "1, 2, 1, 1", "1, 1, 0, 1"]:
        f.layer(f"pool average {window} counted_pads [{counted}]", [IMAGE], "2x3x5x3xf32")
    for kind in ["mean", "sum", "max", "min", "product"]:
        f.layer(f"reduce {kind} {{}} axes [1, 2]", [IMAGE], "2x1x1x3xf32", 0.5, 1.5)
    f.layer("cumsum {} axis 1", [IMAGE], IMAGE)
    f.layer("softmax {}", [IMAGE], IMAGE)
    for kind in ["layer", "rms"]:
        f.layer(f"norm {kind} {{}} epsilon 0.01", [IMAGE], IMAGE)
        f.layer(
            f"norm {kind} {{}} scale {{}} shift {{}} epsilon 0.01",
            [IMAGE, "=3xf32", "=3xf32"],
            IMAGE,
        )
    f.layer("interpolate {}, {}, {} axis 1", [IMAGE, ("=7x2xi32", 0, 5), "=7x2xf32"], "2x7x4x3xf32")


def elementwise(f):
    curves = "hard_swish sigmoid tanh silu gelu gelu_tanh leaky_relu(0.1) hard_sigmoid(0.2,0.4)"
    for activation in [*curves.split(), "clamp(-inf, 1.0)", "none"]:
        f.layer(f"unary {{}} activation {activation}", [IMAGE], IMAGE)
    for kind in [
        "abs",
        "neg",
        "sign",
        "exp",
        "erf",
        "floor",
        "ceil",
        "round",
        "sin",
        "cos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "softplus",
    ]:
        f.layer(f"math {kind} {{}}", [IMAGE], IMAGE)
    for kind in ["log", "sqrt", "tan", "asin", "acos", "atanh"]:
        f.layer(f"math {kind} {{}}", [IMAGE], IMAGE, 0.1, 0.9)
    f.layer("math acosh {}", [IMAGE], IMAGE, 1.5, 3)
    for kind in ["add", "sub", "mul", "min", "max", "mod", "fmod", "prelu"]:
        f.layer(f"binary {kind} {{}}, {{}}", [IMAGE, "=1x1x4x3xf32"], IMAGE)
        f.layer(f"binary {kind} {{}}, {{}} activation tanh", ["2x1x1x3xf32", IMAGE], IMAGE)
    for kind in ["div", "pow"]:
        f.layer(f"binary {kind} {{}}, {{}}", [IMAGE, IMAGE], IMAGE, 0.5, 2)


def movement(f, element="f32", low=-3, high=3):
    def move(text, shape, *others):
        f.layer(text, [f"2x5x4x3x{element}", *others], f"{shape}x{element}", low, high)

    move("reshape {} shape [10, 12]", "10x12")
    move("transpose {} permutation [2, 0, 3, 1]", "4x2x3x5")
    move("slice {} starts [1, 4, 1, 0] sizes [3, 3, 2, 3] steps [0, -2, 2, 1]", "3x3x2x3")
    for kind in ["constant", "edge", "reflect", "wrap"]:
        move(f"pad {kind} {{}} before [0, 1, 5, 0] after [0, 2, 0, 1]", "2x8x9x4")
    move("pad constant {} before [0, 1, 0, 0] after [0, 0, 0, 0] value 1.0", "2x6x4x3")
    move("concat {}, {} axis 1", "2x7x4x3", f"2x2x4x3x{element}")
    move("gather {}, {} axis 2", "2x5x6x3", ("=6xi32", -4, 4))
    move("gather {}, {} axis 1", "2x2x3x4x3", ("2x3xi64", -5, 5))
    move("gather_elements {}, {} axis 3", "2x5x4x2", ("2x5x4x2xi64", -3, 3))


def integers(f):
    for element in ["ui8", "i8", "i16", "i32", "i64"]:
        image, positive = f"2x5x4x3x{element}", (f"=2x5x4x3x{element}", 1, 4)
        low = 0 if element == "ui8" else -100
        for kind in ["add", "sub", "mul", "min", "max"]:
            f.layer(f"binary {kind} {{}}, {{}}", [image, image], image, low, 100)
        for kind in ["div", "mod", "fmod", "pow", "prelu"]:
            f.layer(f"binary {kind} {{}}, {{}}", [image, positive], image, low, 100)
        for kind in ["abs", "neg", "sign"]:
            f.layer(f"math {kind} {{}}", [image], image, low, 100)
        for kind in ["sum", "max", "min", "product"]:
            f.layer(f"reduce {kind} {{}} axes [3]", [image], f"2x5x4x1x{element}", low, 100)
        f.layer("cumsum {} axis 2", [image], image, low, 100)
        f.layer(f"cast {{}} to {element.replace('ui', 'u')}", [IMAGE], image, -300, 300)
        f.layer(f"cast {{}} to {element.replace('ui', 'u')}", [IMAGE], image, -2e19, 2e19)
        f.layer("cast {} to f32", [image], IMAGE, low, 100)
    flags = "2x5x4x3xi1"
    f.layer("cast {} to bool", [IMAGE], flags)
    for kind in ["min", "max"]:
        f.layer(f"binary {kind} {{}}, {{}}", [flags, flags], flags, 0, 2)
        f.layer(f"reduce {kind} {{}} axes [3]", [flags], "2x5x4x1xi1", 0, 2)
    for element in ["f32", "i8", "i64", "i1"]:
        image = f"2x5x4x3x{element}"
        for kind in ["equal", "not_equal", "less", "less_equal"]:
            f.layer(f"compare {kind} {{}}, {{}}", [image, image], flags, 0, 2)
        f.layer("select {}, {}, {}", ["2x1x4x1xi1", image, image], image, 0, 2)
        for largest in [0, 1]:
            f.layer(f"top_k {{}} k 2 largest {largest}", [image], "2x5x4x2xi64", 0, 2)
        if element != "f32":
            movement(f, element, 0, 2)


def scatters(f):
    for element in ["f32", "i8", "i64"]:
        image, updates = f"2x5x4x3x{element}", f"2x7x4x3x{element}"
        for kind in ["replace", "add", "mul", "min", "max"]:
            for indices in [("2x7x4x3xi64", -5, 5), ("=1x7x1x1xi32", 0, 5)]:
                f.layer(f"scatter {kind} {{}}, {{}}, {{}} axis 1", [image, indices, updates], image)


def bitwise(f):
    for element, low, high in [
        ("ui8", 0, 256),
        ("i16", -999, 999),
        ("i64", -(2**62), 2**62),
        ("i1", 0, 2),
    ]:
        image, row = f"2x5x4x3x{element}", f"1x1x4x3x{element}"
        for kind in ["and", "or", "xor"]:
            f.layer(f"binary {kind} {{}}, {{}}", [image, row], image, low, high)


def recurrent(f):
    state, lengths = "2x3xf32", ("2xi32", 0, 5)
    for kind, gates, text, others in [
        ("rnn", 1, "", []),
        ("rnn_relu", 1, "reverse 1", []),
        ("gru", 3, "bias {} lengths {}", ["=9xf32", lengths]),
        ("gru_reset_first", 3, "", []),
        ("lstm", 4, "cell {}", [state]),
        ("lstm", 4, "cell {} lengths {} reverse 1 cell_clip 0.5", [state, lengths]),
    ]:
        operands = [f"4x2x{3 * gates}xf32", f"={3 * gates}x3xf32", state, *others]
        result = f"{4 + (kind == 'lstm')}x2x3xf32"
        f.layer(f"recurrent {kind} {{}}, {{}}, {{}} {text}", operands, result, -1, 1)


def cached_attention(f):
    for groups, angles in [(1, 1), (2, 2), (4, 1)]:
        new = ["2x3x16xf32", f"2x3x{4 * groups}xf32", f"2x3x{3 * groups}xf32"]
        past = ["2x1x3x5xf32", f"2x{groups}x2x4xf32", f"2x{groups}x2x3xf32"]
        for text, others in [
            ("", []),
            ("mask {} past_key {} past_value {} cos {} sin {}", past + [f"{angles}x3x4xf32"] * 2),
        ]:
            whole = f"cached_attention {{}}, {{}}, {{}} {text} heads 4 scale 0.25"
            f.layer(whole, new + others, "2x3x12xf32", -1, 1)


def assert_same_outputs(theirs, ours):
    assert list(theirs) == list(ours)
    for name, expected in ours.items():
        assert theirs[name].dtype == expected.dtype, name
        if expected.dtype == np.float32:
            np.testing.assert_allclose(theirs[name], expected, 1e-4, 1e-4, err_msg=name)
        else:
            np.testing.assert_array_equal(theirs[name], expected, err_msg=name)


def draw_images(shape=(1, 3, 20, 20), count=32):
    return {"x": np.random.default_rng(2).normal(0, 1, (count, *shape)).astype(np.float32)}
