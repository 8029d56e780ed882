import numpy as np
from scipy.optimize import approx_fprime

from uxpr_gpu.training.network.loss import Targets, loss, loss_gradient


def test_the_gradient_is_that_of_the_loss():
    rng, n = np.random.default_rng(0), 12
    outputs = rng.normal(0, 1, (n, 11))
    reaches = outputs[:, 1:7] + rng.normal(0, 0.15, (n, 6))  # On both sides of Huber's bend
    targets = Targets(rng.random(n) < 0.5, reaches, rng.integers(0, 4, n), rng.random(n) < 0.7)
    expected = approx_fprime(outputs.ravel(), lambda x: loss(x.reshape(n, -1), targets))
    np.testing.assert_allclose(loss_gradient(outputs, targets).ravel(), expected, atol=1e-6)
