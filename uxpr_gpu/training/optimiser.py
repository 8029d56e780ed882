"""Move a network's weights downhill: hidden matrices by Muon, and the rest by Adam."""

import numpy as np

from uxpr_gpu.repack.linked.network.layers import Array, Weights

_MUON_RATE, _ADAM_RATE, _DECAY = 0.028, 0.003, 0.05


class Optimiser:
    """It changes `weights` in place. The rate rises for 30 steps, and falls to 0 at the last."""

    def __init__(self, weights: Weights, steps: int, rate: float = 1) -> None:
        self.weights, self.steps, self.rate, self.done = weights, steps, rate, 0
        self.means = [np.zeros_like(matrix) for matrix in weights]
        self.adams = [slice(-1, None)] * (len(weights) - 1) + [slice(None)]  # the rows it moves
        self.squares = [np.zeros_like(m[rows]) for m, rows in zip(weights, self.adams, strict=True)]

    def step(self, gradients: Weights) -> None:
        rate = self.rate * min(1, (self.done + 1) / 30, (1 - self.done / self.steps) / 0.7)
        self.done += 1
        unbiased = (1 - 0.99**self.done) ** 0.5
        layers = self.weights, gradients, self.means, self.squares, self.adams
        for matrix, gradient, mean, square, rows in zip(*layers, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient[rows] ** 2 - square)
            matrix[rows] -= _ADAM_RATE * rate * unbiased * mean[rows] / (np.sqrt(square) + 1e-8)
            if matrix is not self.weights[-1]:
                direction = _orthogonal(0.1 * gradient[:-1] + 0.9 * mean[:-1])
                matrix[:-1] -= _MUON_RATE * rate * (direction + _DECAY * matrix[:-1])


def _orthogonal(tall: Array) -> Array:
    """Bring all singular values near 1, by the Newton-Schulz iteration of Jordan et al. (2024)."""
    tall = tall / (np.linalg.norm(tall) + 1e-12)
    for _ in range(5):
        gram = tall.T @ tall
        tall = 3.4445 * tall + tall @ (2.0315 * gram @ gram - 4.775 * gram)
    return tall
