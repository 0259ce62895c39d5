"""A Llama model's own weights, from which the peers' files are written."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .catalog import Export
from .engine import Text

Weights = dict[str, NDArray[np.float32]]


def _load(export: Export) -> Any:
    # These take seconds, and most runs find the peers' files cached.
    import torch  # noqa: PLC0415
    import transformers  # noqa: PLC0415

    torch.set_num_threads(1)
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(
        export.source.repository, dtype=torch.float32
    )
    return model.eval().requires_grad_(False).model


def read_weights(export: Export) -> Weights:
    """By module, such as `layers.0.mlp.up_proj`. The output matrix is tied to `embed_tokens`."""
    named = _load(export).state_dict().items()
    return {name.removesuffix(".weight"): tensor.numpy() for name, tensor in named}


def measure_importance(export: Export, texts: Sequence[Text]) -> Weights:
    """The mean square of each input channel of each matrix, as llama-imatrix collects it."""
    import torch  # noqa: PLC0415

    model = _load(export)
    sums: dict[str, Any] = {}

    def add(name: str, _: Any, inputs: Sequence[Any]) -> None:
        sums[name] = sums.get(name, 0) + inputs[0].square().sum((0, 1))

    for name, module in model.named_modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(partial(add, name))
    for text in texts:
        outputs = model(torch.tensor(text.tokens[np.newaxis]), use_cache=False)
        add("embed_tokens", None, [outputs.last_hidden_state])
    count = sum(len(text.tokens) for text in texts)
    return {name: (total / count).numpy() for name, total in sums.items()}
