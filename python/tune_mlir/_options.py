"""Keywords, and their spelling on the command line. The compiler alone checks their meaning."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from ._errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
Pairs: TypeAlias = list[tuple[str, str | None]]

_Numbers: TypeAlias = float | str | Sequence[float]
_Sizes: TypeAlias = int | str | Sequence[int]
_Texts: TypeAlias = str | Sequence[str]
_Mode: TypeAlias = Literal["auto", "on", "off"] | bool


class ShapeOptions(TypedDict, total=False):
    input_shape: Mapping[str, _Sizes] | _Texts | None
    dim: Mapping[str, _Sizes] | _Texts | None


class DataOptions(TypedDict, total=False):
    input_data_format: str | None
    image_preset: Literal["imagenet"] | None
    image_resize: _Sizes | None
    image_crop: _Sizes | None
    image_filter: Literal["bilinear", "bicubic"] | None
    image_scale: float | str | None
    image_mean: _Numbers | None
    image_std: _Numbers | None
    image_channels: Literal["rgb", "bgr"] | None
    image_layout: Literal["nchw", "nhwc"] | None
    random_count: int | None
    random_seed: int | None
    jobs: int | None


class MethodOptions(TypedDict, total=False):
    method: str | None
    mode: str | None
    min_percentile: float | None
    max_percentile: float | None
    moving_avg_batch: int | None
    moving_avg_const: float | None
    clip_weight: float | None


class CalibrateOptions(ShapeOptions, DataOptions, MethodOptions, total=False):
    """Options of `tune calibrate`."""

    output: Path | None
    skip_non_finite: bool


class EvaluateOptions(DataOptions, total=False):
    """Options of `tune eval`."""

    labels: Path | None
    class_order: Literal["number", "text"] | None
    no_layers: bool


class CompileOptions(CalibrateOptions, total=False):
    """Options of `tune compile`."""

    ranges: Path | Mapping[str, Any] | None
    routines: _Texts | None
    granularity: Literal["channel", "tensor"] | None
    weight_bits: Literal[7, 8] | None
    mpq_config: Path | None
    save_recipe: Path | None
    recipe: Path | None
    report: Path | bool | None
    depfile: Path | None
    threads: int | None
    min_sqnr: float | None
    min_agreement: float | None
    max_accuracy_drop: float | None
    qerror_ratio: float | None
    no_budget: bool
    pin: Mapping[str, str] | _Texts | None
    bisection: Literal["auto", "front", "back"] | None
    u8_layernorm_with_s16_variance: bool
    u8_softmax_with_s16_sub_exp: bool
    save_mpq_config: Path | None
    save_intermediate: Path | None
    effort: Literal["normal", "high"] | None
    equalize: _Mode | None
    smooth: _Mode | None
    round_weights: _Mode | None
    correct_bias: _Mode | None
    input_type: Mapping[str, str] | _Texts | None
    output_type: Mapping[str, str] | _Texts | None
    cache_dir: Path | None
    no_cache: bool
    validation_format: str | None
    labels: Path | None
    class_order: Literal["number", "text"] | None
    json: bool


# Each item of a sequence is the option once more. In other options they form one list.
_REPEATED = {"input_shape", "dim", "pin", "input_type", "output_type", "statistics"}
_SHAPES = {"input_shape", "image_resize", "image_crop"}
_MODES = {"equalize", "smooth", "round_weights", "correct_bias"}


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence | np.ndarray) and not isinstance(value, str | bytes)


def _spell(name: str, value: Any) -> str:
    if _is_list(value):
        return ("x" if name in _SHAPES else ",").join(_spell(name, item) for item in value)
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return str(value)
    raise UsageError(f"option '{name}' has a {type(value).__name__}, expected text or numbers")


def _spell_all(name: str, value: Any) -> Iterator[str | None]:
    if isinstance(value, bool | np.bool_):
        if name in _MODES:
            yield "on" if value else "off"
        elif value:
            yield None
    elif isinstance(value, Mapping) and name in _REPEATED:
        yield from (f"{key}={_spell(name, item)}" for key, item in value.items())
    elif _is_list(value) and name in _REPEATED:
        yield from (_spell(name, item) for item in value)
    elif value is not None:
        yield _spell(name, value)


def to_pairs(options: Mapping[str, Any]) -> Pairs:
    """For `tune_options_add`. None and False leave an option out."""
    return [(name, text) for name, value in options.items() for text in _spell_all(name, value)]


def select(options: Mapping[str, Any], *groups: type) -> dict[str, Any]:
    """Those of `options` that are in one of the groups above."""
    return {
        name: value
        for name, value in options.items()
        if any(name in group.__annotations__ for group in groups)
    }
