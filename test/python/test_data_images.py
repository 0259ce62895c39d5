"""Folders of images, against Pillow."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from sample_models import Echo, compile_json, input_shapes, save_echo
from tune_tools import run

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def noise(height, width, seed=0):
    """Noise shows any difference in how pixels are weighed."""
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def resize_and_crop(image, side, crop, resample=Image.Resampling.BILINEAR):
    """As torchvision's Resize and CenterCrop."""
    width, height = (side * size // min(image.size) for size in image.size)
    top, left = round((height - crop) / 2), round((width - crop) / 2)
    return np.asarray(image.resize((width, height), resample))[top:, left:][:crop, :crop]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my images").mkdir()
    return tmp_path / "my images"


@pytest.fixture(scope="module")
def pixels(tmp_path_factory):
    return Echo(tmp_path_factory.mktemp("pixels"), "uint8[1, 12, 10, 3]")


@pytest.fixture(scope="module")
def planes(tmp_path_factory):
    return Echo(tmp_path_factory.mktemp("planes"), "float[1, 3, 12, 10]")


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
def test_the_imagenet_preset_gives_torchvisions_pixels(tmp_path, folder, name):
    sizes = [(375, 500), (501, 333), (256, 259), (256, 261), (40, 57), (900, 1100), (1, 9)]
    images = [noise(*size) for size in sizes]
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png", compress_level=0)
    echo = Echo(tmp_path, "float[1, 3, 224, 224]")
    (actual,) = echo.read(folder, "--image-preset=imagenet", f"--image-filter={name}")
    crops = [resize_and_crop(image, 256, 224, Image.Resampling[name.upper()]) for image in images]
    expected = ((np.stack(crops) / 255 - MEAN) / STD).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(actual[:, 0], expected, 0, 1e-6)


@pytest.mark.parametrize(
    ("options", "prepare"),
    [
        ([], lambda image: image.resize((10, 12), Image.Resampling.BILINEAR)),
        (["--image-crop=12x10"], lambda image: image.crop((15, 9, 25, 21))),
        (
            ["--image-resize=16x12"],
            lambda image: image.resize((12, 16), Image.Resampling.BILINEAR).crop((1, 2, 11, 14)),
        ),
        (
            ["--image-resize=12"],
            lambda image: image.resize((16, 12), Image.Resampling.BILINEAR).crop((3, 0, 13, 12)),
        ),
    ],
)
def test_resizes_and_crops(pixels, folder, options, prepare):
    noise(30, 40).save(folder / "a.png")
    np.testing.assert_array_equal(pixels.read(folder, *options)[0][0, 0], prepare(noise(30, 40)))


def test_scales_in_the_models_channel_order(planes, folder):
    noise(12, 10).save(folder / "a.png")
    bgr = np.asarray(noise(12, 10))[..., ::-1]
    options = ["--image-channels=bgr", "--image-scale=1/2", "--image-mean=1,2,-3", "--image-std=4"]
    actual = planes.read(folder, *options)[0][0, 0]
    np.testing.assert_array_equal(actual.transpose(1, 2, 0), (bgr / 2 - [1, 2, -3]) / 4)
    preset = planes.read(folder, "--image-preset=imagenet")[0]
    swapped = planes.read(folder, "--image-preset=imagenet", "--image-channels=bgr")[0]
    np.testing.assert_array_equal(swapped, preset[:, :, ::-1])


@pytest.mark.parametrize(
    ("kind", "options", "arrange"),
    [
        ("float[2, 1, 4, 5]", ["--image-scale=1"], lambda rgb, grey: grey[:, :, None]),
        ("uint8[1, 4, 5, 1]", [], lambda rgb, grey: grey.reshape(4, 1, 4, 5, 1)),
        ("uint8[1, 4, 5]", [], lambda rgb, grey: grey.reshape(4, 1, 4, 5)),
        ("int8[4, 5, 3]", ["--image-mean=128"], lambda rgb, grey: rgb - 128.0),
        ("int64[3, 4, 5]", [], lambda rgb, grey: rgb.transpose(0, 3, 1, 2)),
    ],
)
def test_the_input_decides_layout_channels_and_type(tmp_path, folder, kind, options, arrange):
    images = [noise(4, 5, seed) for seed in range(4)]
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png")
    grey = np.stack([image.convert("L") for image in images]).reshape(2, 2, 4, 5)
    (actual,) = Echo(tmp_path, kind).read(folder, *options)
    np.testing.assert_array_equal(actual, arrange(np.stack(images), grey))


def with_alpha(mode):
    image = noise(12, 10).convert(mode)
    image.putalpha(noise(12, 10, 1).convert("L"))
    return image


def turned(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(noise(10, 12) if orientation > 4 else noise(12, 10), kind, exif=exif)


FILES = {
    "colour.jpg": encode(noise(12, 10), "JPEG"),
    "upper case.JPEG": encode(noise(12, 10), "JPEG", subsampling=0),
    "progressive.jpg": encode(noise(12, 10), "JPEG", progressive=True),
    "grey.jpg": encode(noise(12, 10).convert("L"), "JPEG"),
    "cmyk.jpg": encode(with_alpha("RGB").convert("CMYK"), "JPEG"),
    "black ink.jpg": encode(Image.merge("CMYK", with_alpha("RGB").split()), "JPEG"),
    "trailing bytes.jpg": encode(noise(12, 10), "JPEG") + b"more",
    "png in disguise.jpg": encode(noise(12, 10), "PNG"),
    "grey.PNG": encode(noise(12, 10).convert("L"), "PNG"),
    "one bit.png": encode(noise(12, 10).convert("1"), "PNG"),
    "alpha.png": encode(with_alpha("RGB"), "PNG"),
    "grey alpha.png": encode(with_alpha("L"), "PNG"),
    "palette.png": encode(noise(12, 10).quantize(16), "PNG", transparency=3),
    **{f"turned {n}.{kind}": turned(kind, n) for n in range(1, 9) for kind in ("jpeg", "png")},
}


@pytest.mark.parametrize("name", FILES)
def test_decodes_as_pillow_does(pixels, folder, name):
    (folder / name).write_bytes(FILES[name])
    expected = ImageOps.exif_transpose(Image.open(folder / name)).convert("RGB")
    # Builds of libjpeg may round differently.
    tolerance = 0 if name.lower().endswith("png") else 2
    actual = pixels.read(folder)[0].astype(int)
    np.testing.assert_allclose(actual[0, 0], np.asarray(expected), 0, tolerance)


def test_sixteen_bits_are_scaled_to_eight(pixels, folder):
    grey = noise(12, 10).convert("L")
    Image.fromarray(np.asarray(grey).astype("u2") * 257).save(folder / "a.png")
    np.testing.assert_array_equal(pixels.read(folder)[0][0, 0], grey.convert("RGB"))


def test_stray_files_are_left_out(pixels, folder):
    for number in (10, 2):
        noise(12, 10, number).save(folder / f"{number}.png")
    (folder / "__MACOSX").mkdir()
    (folder / "loop").symlink_to(folder)
    for name in (".DS_Store", "._2.png", "Thumbs.db", "notes.txt", "__MACOSX/2.png"):
        (folder / name).write_text("stray")
    assert "warning" not in pixels.run(folder).stderr
    expected = [noise(12, 10, 2), noise(12, 10, 10)]
    np.testing.assert_array_equal(pixels.read(folder)[0][:, 0], expected)
    noise(12, 10).save(folder / "3.bmp")
    assert "3.bmp' is left out" in pixels.run(folder).stderr


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True})]
)
def test_a_truncated_image_is_an_error(pixels, folder, kind, options):
    whole = encode(noise(64, 64), kind, **options)
    for size in (20, len(whole) // 2, len(whole) - 30):
        (folder / "cut.jpg").write_bytes(whole[:size])
        assert "cut.jpg': the image is truncated" in pixels.refuse(folder)
    (folder / "cut.jpg").write_bytes(whole[: len(whole) // 2] + whole[-2:])
    assert "cut.jpg': " in pixels.refuse(folder)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": b""}, "a.jpg': is empty"),
        ({"a.jpg": b"<html>"}, "a.jpg': has another format"),
        ({"a.webp": b""}, "no JPEG or PNG image; convert those like"),
        ({"a.jpg": b"", "a.npy": b""}, "--input-data-format"),
        ({"a.jpg": b"", "a.bin": b""}, "--input-data-format"),
    ],
)
def test_names_files_that_are_no_images(pixels, folder, files, message):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    assert message in pixels.refuse(folder)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 1, "say how pixels were scaled in training"),
        (["--image-scale=1", "--image-crop=8"], 1, "--image-crop is 8x8, but input 'x0' takes"),
        (["--image-scale=1", "--image-resize=8"], 1, "a.png': is 8x8 after resizing, too small"),
        (["--image-scale=1", "--image-layout=nhwc"], 1, "has 10 channels in the layout"),
        (["--image-scale=1/0"], 2, "expected a positive number"),
        (["--image-std=1,0,1"], 2, "expected one positive number"),
        (["--image-mean=1,2"], 2, "or three with commas"),
        (["--image-resize=2x"], 2, "expected N or HEIGHTxWIDTH"),
        (["--image-crop=8", "--image-filter=bicubic"], 2, "has no effect"),
        (["--image-preset=coco"], 2, "expected imagenet"),
    ],
)
def test_refuses_options_that_do_not_fit(planes, folder, options, status, message):
    noise(20, 20).save(folder / "a.png")
    assert message in planes.refuse(folder, *options, status=status)


@pytest.mark.parametrize(
    ("kinds", "options", "message"),
    [
        (["uint8[1, 3, 4, 3]"], [], "give --image-layout"),
        (["uint8[1, 784]"], [], "expected height, width"),
        (["uint8[1, 3, 4, 4]"], ["--image-preset=imagenet"], "does not fit in u8"),
        (["float[1, 1, 4, 4]"], ["--image-preset=imagenet"], "the preset is for colour"),
        (["uint8[1, 3, 4, 4]", "float[2]"], [], "the model has 2 inputs"),
    ],
)
def test_refuses_models_that_do_not_fit(tmp_path, folder, kinds, options, message):
    noise(20, 20).save(folder / "a.png")
    assert message in Echo(tmp_path, *kinds).refuse(folder, *options)


@pytest.mark.parametrize(
    ("kind", "options", "shape"),
    [
        ("float[n, 3, h, w]", ["--image-preset=imagenet"], [1, 3, 224, 224]),
        ("float[n, h, w, 3]", ["--image-scale=1", "--image-crop=8x6"], [1, 8, 6, 3]),
        ("float[n, 1, h, w]", ["--image-scale=1", "--image-resize=8x6"], [1, 1, 8, 6]),
        (
            "float[n, c, h, w]",
            ["--image-std=2", "--image-crop=8", "--image-layout=nchw"],
            [1, 3, 8, 8],
        ),
        ("float[n, 3, h, w]", ["--image-scale=1", "--input-shape=x0=1x3x5x7"], [1, 3, 5, 7]),
        ("float[n, 3, h, w]", ["--image-scale=1"], None),
    ],
)
def test_symbolic_sizes_come_from_the_crop(tmp_path, folder, kind, options, shape):
    noise(20, 20).save(folder / "a.png")
    model = save_echo(tmp_path / "model.onnx", kind)
    if shape:
        compile_json(model, "--calibration", folder, *options)
        assert input_shapes(model) == [shape]
        return
    options = ["-o", tmp_path / "out.tuned", "--calibration", folder, *options]
    assert "--input-shape" in run("tune", "compile", model, *options, status=1).stderr


def test_the_last_batch_of_images_may_be_short(tmp_path, folder):
    images = [noise(4, 5, seed) for seed in range(3)]
    for number, image in enumerate(images):
        image.save(folder / f"{number}.png")
    (actual,) = Echo(tmp_path, "uint8[2, 4, 5, 3]").read(folder)
    np.testing.assert_array_equal(actual, np.stack(images), strict=True)


def save_deep_png(path, levels):
    """Pillow cannot write colour at 16 bits."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    height, width, channels = levels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, 2 if channels == 3 else 0, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels))
    chunks = map(chunk, [b"IHDR" + header, b"IDAT" + rows, b"IEND"])
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def test_all_16_bits_of_a_png_count(tmp_path, folder, planes, pixels):
    levels = np.random.default_rng(0).integers(0, 65536, (12, 10, 3))
    levels[0], levels[1] = 200, 65535
    save_deep_png(folder / "a.png", levels)
    (actual,) = planes.read(folder, "--image-scale=1/255", "--image-channels=bgr")
    np.testing.assert_allclose(actual[0, 0], levels.transpose(2, 0, 1)[::-1] / 65535, 1e-6)
    np.testing.assert_array_equal(pixels.read(folder)[0][0, 0], np.round(levels / 257))
    (grey,) = Echo(tmp_path, "int32[1, 12, 10, 1]").read(folder)
    np.testing.assert_allclose(grey[0, 0, ..., 0], levels @ [0.299, 0.587, 0.114], 0, 1)

    large = np.random.default_rng(1).integers(0, 65536, (30, 17, 1))
    save_deep_png(folder / "a.png", large)
    resized = Image.fromarray(large[..., 0].astype("f4")).resize(
        (10, 12), Image.Resampling.BILINEAR
    )
    np.testing.assert_allclose(planes.read(folder, "--image-scale=257")[0][0, 0, 1], resized, 0, 1)
