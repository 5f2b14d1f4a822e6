"""Linear layers in 8-bit integers, for x86 processors. Importing this imports torch."""

import math
from functools import cache, lru_cache
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

SAMPLE_TEXT = (
    "The committee met on Tuesday, and after a long talk they agreed that nothing could be done "
    "before the spring. I don't know what she said to him, but he left at once; it was raining, "
    "and the streets of the old town were empty."
)
"""Any ordinary text will do to show the mean of each layer's inputs."""

# Without VNNI, the processor adds two products in 16 bits, so larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT, _INPUT_ZERO = 127, 128  # Inputs are unsigned, which is the only fast form.
_ROTATED_TOGETHER = 64  # More channels would be more exact, but slower.


def is_available(device: torch.device) -> bool:
    """Tell whether these layers can run on a device."""
    mkldnn: Any = torch.backends.mkldnn
    return device.type == "cpu" and torch.cpu._is_avx2_supported() and mkldnn.is_available()


@torch.no_grad()
def quantize(network: torch.nn.Module, sample: list[int]) -> None:
    """Replace each linear layer of a float32 network. `sample` is the tokens of `SAMPLE_TEXT`."""
    names = {
        layer: name
        for name, layer in network.named_modules()
        if isinstance(layer, torch.nn.Linear | Conv1D)
    }
    readers: dict[torch.Tensor, list[Any]] = {}  # Each input, and the layers that share it.
    for layer in names:
        layer.register_forward_pre_hook(
            lambda it, given: readers.setdefault(given[0], []).append(it)
        )
    network(input_ids=torch.tensor([sample]), use_cache=False)
    for inputs, layers in readers.items():
        # The first token is left out, since models give it values unlike any other's.
        mean = inputs.flatten(end_dim=-2)[1:].mean(0)
        for layer in layers:
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight  # As in GPT-2.
            network.set_submodule(names[layer], Int8Linear(weight, layer.bias, mean))


class Int8Linear(torch.nn.Module):
    """A linear layer with one scale for each output's weights, and one for each token's inputs.

    Only the inputs' difference from their `mean` is rounded. The mean's effect joins the bias.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None, mean: torch.Tensor) -> None:
        super().__init__()
        steps, scales = _in_steps(weight, _LARGEST_WEIGHT)
        self._packed = torch.ops.onednn.qlinear_prepack(steps.round_().to(torch.int8), None)
        self._scales, self._zeros = scales.flatten(), torch.zeros(len(weight), dtype=torch.long)
        # The library could undo the inputs' zero itself, but would work this out in every call.
        self._shift = -_INPUT_ZERO * steps.sum(-1) * self._scales
        self._mean, self._bias = mean, torch.nn.functional.linear(mean, weight, bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        steps, scales = _rounded(inputs, self._mean)
        outputs = torch.ops.onednn.qlinear_pointwise(
            steps, x_scale=1.0, x_zero_point=0,
            qw=self._packed, w_scale=self._scales, w_zero_point=self._zeros, bias=self._shift,
            output_scale=1.0, output_zero_point=0, output_dtype=torch.float32,
            post_op_name="none", post_op_args=[], post_op_algorithm="",
        )  # fmt: skip
        return torch.addcmul(self._bias, outputs, scales, out=outputs)


@lru_cache(1)  # Layers that share an input run one after the other.
def _rounded(inputs: torch.Tensor, mean: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    steps, scales = _in_steps(inputs - mean, _LARGEST_INPUT)
    return steps.add_(_INPUT_ZERO + 0.5).to(torch.uint8), scales  # The half makes it round.


def _in_steps(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Rotate each row and scale it to reach `largest`. Also returns what one step is worth.

    A few of a transformer's channels are far larger than the rest, which would round to nothing.
    The rotation spreads them out. Inputs and weights turn alike, so their products do not change.
    """
    size = math.gcd(rows.shape[-1], _ROTATED_TOGETHER)
    rotated = (rows.reshape(-1, size) @ _hadamard(size)).view(rows.shape)
    scales = rotated.abs().amax(-1, keepdim=True).clamp_(min=1e-30).div_(largest)
    return rotated.div_(scales), scales


@cache
def _hadamard(size: int) -> torch.Tensor:
    """Return the rotation that mixes `size` channels evenly. The size is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(_hadamard(size // 2), torch.tensor([[1, 1], [1, -1]]) / math.sqrt(2))
