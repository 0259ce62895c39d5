"""Written by scripts/write_references.py from Options.td."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Numbers: TypeAlias = float | str | Sequence[float]
Sizes: TypeAlias = int | str | Sequence[int]
Texts: TypeAlias = str | Sequence[str]
Mode: TypeAlias = Literal["auto", "on", "off"] | bool

REPEATED = {
    "statistics",
    "pin",
    "input_type",
    "output_type",
    "input_shape",
    "dim",
    "output_tensor",
    "input_value",
    "state",
}
SHAPES = {
    "input_shape",
    "image_resize",
    "image_crop",
}
MODES = {
    "equalize",
    "scale_channels",
    "smooth",
    "rotate",
    "preround",
    "round_weights",
    "correct_bias",
}


class CutOptions(TypedDict, total=False):
    output_tensor: Mapping[str, str] | Texts | None
    input_value: Mapping[str, Any] | Texts | None
    state: Mapping[str, str] | Texts | None


class ShapeOptions(CutOptions, total=False):
    input_shape: Mapping[str, Sizes] | Texts | None
    dim: Mapping[str, Sizes] | Texts | None


class DataOptions(TypedDict, total=False):
    jobs: int | None
    input_data_format: str | None
    image_preset: Literal["imagenet"] | None
    image_resize: Sizes | None
    image_crop: Sizes | None
    image_filter: Literal["bilinear", "bicubic"] | None
    image_scale: float | str | None
    image_mean: Numbers | None
    image_std: Numbers | None
    image_channels: Literal["rgb", "bgr"] | None
    image_layout: Literal["nchw", "nhwc"] | None
    random_count: int | None
    random_seed: int | None


class LabelOptions(TypedDict, total=False):
    labels: Path | None
    class_order: Literal["number", "text"] | None


class CalibrateOptions(ShapeOptions, DataOptions, total=False):
    output: Path | None
    method: str | None
    mode: str | None
    skip_non_finite: bool
    min_percentile: float | None
    max_percentile: float | None
    moving_avg_batch: int | None
    moving_avg_const: float | None
    clip_weight: float | None


class EvaluateOptions(CutOptions, DataOptions, LabelOptions, total=False):
    no_layers: bool


class CompileOptions(CalibrateOptions, LabelOptions, total=False):
    ranges: Path | Mapping[str, Any] | None
    routines: Texts | None
    granularity: Literal["channel", "tensor"] | None
    target: Literal["litert", "onnxruntime", "one"] | None
    weight_bits: Literal[7, 8] | None
    mpq_config: Path | None
    save_recipe: Path | None
    recipe: Path | None
    report: Path | bool | None
    threads: int | None
    device: str | None
    min_sqnr: float | None
    max_kl: float | None
    min_agreement: float | None
    max_accuracy_drop: float | None
    qerror_ratio: float | None
    bisection: Literal["auto", "front", "back"] | None
    no_budget: bool
    pin: Mapping[str, str] | Texts | None
    save_intermediate: Path | None
    u8_layernorm_with_s16_variance: bool
    u8_softmax_with_s16_sub_exp: bool
    save_mpq_config: Path | None
    effort: Literal["normal", "high"] | None
    equalize: Mode | None
    scale_channels: Mode | None
    smooth: Mode | None
    rotate: Mode | None
    preround: Mode | None
    round_weights: Mode | None
    correct_bias: Mode | None
    input_type: Mapping[str, str] | Texts | None
    output_type: Mapping[str, str] | Texts | None
    cache_dir: Path | None
    no_cache: bool
    depfile: Path | None
    json: bool
    validation_format: str | None
