"""Move a network's weights downhill: hidden matrices by Muon, and the rest by Adam."""

import numpy as np

from uxpr_gpu.backends.base import Array, Backend
from uxpr_gpu.network.layers import Weights, as_matrices

_MUON_RATE, _ADAM_RATE, _DECAY = 0.028, 0.003, 0.05


class Optimiser:
    """Holds weights in a backend's memory, as one vector, and changes them in place."""

    def __init__(self, backend: Backend, weights: Weights, steps: int, rate: float = 1) -> None:
        self.backend, self.steps, self.rate, self.done = backend, steps, rate, 0
        self._shapes = [matrix.shape for matrix in weights]
        vector = np.concatenate([matrix.reshape(-1) for matrix in weights], dtype=np.float32)
        *hidden, last = as_matrices(np.arange(len(vector)), self._shapes)
        by_adam = np.concatenate([*(matrix[-1] for matrix in hidden), last.reshape(-1)])
        self._vector, self._by_adam = backend.upload(vector), backend.upload(by_adam)
        self._mean = backend.xp.zeros(len(vector), np.float32)
        self._square = backend.xp.zeros(len(by_adam), np.float32)
        self._identities = [backend.upload(np.eye(m.shape[1], dtype=np.float32)) for m in hidden]
        self._only_pick = backend.upload(np.zeros((1, 1), np.int32))

    @property
    def weights(self) -> Weights:
        return as_matrices(self._vector, self._shapes)

    def next_rates(self) -> np.ndarray:
        """Count a step, and return its rates. They rise for 30 steps, and fall to 0 at the last."""
        rate = self.rate * min(1, (self.done + 1) / 30, (1 - self.done / self.steps) / 0.7)
        self.done += 1
        unbiased = (1 - 0.99**self.done) ** 0.5
        muon = _MUON_RATE * rate
        return np.array([_ADAM_RATE * rate * unbiased, muon, 1 - muon * _DECAY], np.float32)

    def step(self, gradient: Array, rates: Array) -> None:
        """Take one step, with the gradient as a vector and `next_rates` in the backend's memory."""
        adam_rate, muon_rate, kept = rates[0], rates[1], rates[2]
        self._mean += 0.1 * (gradient - self._mean)
        own = gradient[self._by_adam]
        self._square += 0.01 * (own * own - self._square)
        size = self.backend.xp.sqrt(self._square) + 1e-8
        self._vector[self._by_adam] -= adam_rate * self._mean[self._by_adam] / size

        directions = as_matrices(0.1 * gradient + 0.9 * self._mean, self._shapes)
        layers = zip(self.weights[:-1], directions[:-1], self._identities, strict=True)
        for matrix, direction, identity in layers:
            moved = matrix[:-1]
            moved *= kept
            moved -= muon_rate * self._orthogonal(direction[:-1], identity)

    def _orthogonal(self, tall: Array, identity: Array) -> Array:
        """Bring all singular values near 1, by the Newton-Schulz iteration of Jordan et al. (2024).

        Each round multiplies the matrix by a polynomial of its Gram matrix. The rounds are made on
        that far smaller matrix alone, and the product of their factors is applied once.
        """
        xp, product = self.backend.xp, self._product
        gram = product(tall, tall, transposed=True)
        squared_norm = gram.diagonal().sum() + 1e-24
        gram /= squared_norm
        constant, linear, total = 3.4445 * identity, -4.775 * identity, None
        for left in reversed(range(5)):
            factor = product(gram, 2.0315 * gram + linear) + constant
            total = factor / xp.sqrt(squared_norm) if total is None else product(total, factor)
            if left:
                gram = product(factor, product(gram, factor))
        return product(tall, total)

    def _product(self, a: Array, b: Array, transposed: bool = False) -> Array:
        return self.backend.sum_products(a[None], b[None], self._only_pick, None, transposed)[0]
