"""Comparing an operation and its gradients with a float64 reference and its finite differences."""

import numpy as np
import torch


def relative_error(found, expected):
    found, expected = (np.asarray(torch.as_tensor(x).detach().cpu(), np.float64) for x in (found, expected))
    assert found.shape == expected.shape
    return np.linalg.norm(found - expected) / max(np.linalg.norm(expected), 1e-9)


def check_against_reference(operation, reference, inputs, device, tolerance=2e-4, directions=4):
    """Both functions take `inputs` and return tuples. Each input's gradient is checked along random directions."""
    rng = np.random.default_rng(0)
    ours = [torch.tensor(x, dtype=torch.float32, device=device, requires_grad=True) for x in inputs]
    exact = [x.detach().cpu().double().requires_grad_() for x in ours]
    found, expected = operation(*ours), reference(*exact)
    for value, truth in zip(found, expected, strict=True):
        assert relative_error(value, truth) < tolerance / 4
    weights = [torch.tensor(rng.normal(size=truth.shape)) for truth in expected]

    def loss(outputs):
        return sum((out * weight.to(out)).sum() for out, weight in zip(outputs, weights, strict=True))

    loss(found).backward()
    loss(expected).backward()
    for index, (x, truth) in enumerate(zip(ours, exact, strict=True)):
        gradient = torch.zeros_like(truth) if x.grad is None else x.grad.cpu().double()
        assert relative_error(gradient, torch.zeros_like(truth) if truth.grad is None else truth.grad) < tolerance
        for _ in range(directions):
            step = 1e-8 * torch.tensor(rng.normal(size=truth.shape))
            with torch.no_grad():
                ends = [loss(reference(*exact[:index], truth + k * step, *exact[index + 1 :])) for k in (1, -1)]
            assert abs((gradient * step).sum() - (ends[0] - ends[1]) / 2) <= 4e-8 * tolerance * gradient.norm() + 1e-13
