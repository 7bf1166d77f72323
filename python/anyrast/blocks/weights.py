"""From logits to each material's share."""

import math

import torch
from torch import Tensor


def with_gumbel_noise(logits: Tensor, generator: torch.Generator | None) -> Tensor:
    """Logits whose largest is a sample from their softmax."""
    device = logits.device if generator is None else generator.device
    waits = torch.empty(logits.shape, device=device).exponential_(generator=generator)
    return logits - waits.clamp(min=torch.finfo(waits.dtype).tiny).log().to(logits.device)


def straight_through(hard: Tensor, soft: Tensor) -> Tensor:
    """Exactly `hard`, with the gradient of `soft`."""
    return hard + (soft - soft.detach())


def material_weights(logits: Tensor, temperature: float, hard: bool) -> Tensor:
    if not 0 < temperature < math.inf:
        raise ValueError(f"blocks: temperature must be positive and finite, not {temperature}")
    # On a CPU, PyTorch's softmax is several times slower along a short last axis.
    soft = torch.softmax(logits.movedim(-1, 0).contiguous() / temperature, 0).movedim(0, -1)
    if not hard:
        return soft
    return straight_through(torch.zeros_like(soft).scatter_(-1, logits.argmax(-1, keepdim=True), 1), soft)
