import numpy as np
from scipy.optimize import approx_fprime
from scipy.special import huber, log_softmax

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.training.network import loss
from uxpr_gpu.training.network.optimiser import Optimiser


def total_loss(outputs, targets):
    odds, errors, logits = outputs[:, 0], outputs[:, 1:7] - targets.reaches, outputs[:, 7:]
    of_odds = np.logaddexp(0, np.where(targets.electrical, -odds, odds))
    of_reaches = loss.HUBER_SLOPE * huber(1 / loss.HUBER_SLOPE, errors).sum(axis=1)
    of_reaches *= (targets.kind > 0) * (1 + targets.electrical)
    of_class = -log_softmax(logits, axis=1)[np.arange(len(logits)), targets.kind]
    rest = loss.REACH_WEIGHT * of_reaches + loss.CLASS_WEIGHT * of_class
    return (of_odds + loss.SHRINKAGE * odds**2 / 2 + targets.intact * rest).sum()


def test_the_gradient_is_that_of_the_loss():
    rng, n = np.random.default_rng(0), 12
    outputs = rng.normal(0, 1, (n, 11))
    reaches = outputs[:, 1:7] + rng.normal(0, 0.15, (n, 6))  # On both sides of Huber's bend
    targets = loss.Targets(rng.random(n) < 0.5, reaches, rng.integers(0, 4, n), rng.random(n) < 0.7)
    expected = approx_fprime(outputs.ravel(), lambda x: total_loss(x.reshape(n, -1), targets))
    np.testing.assert_allclose(
        loss.loss_gradient(np, outputs, targets).ravel(), expected, atol=1e-5
    )


def test_a_hidden_matrix_moves_equally_along_each_singular_vector_of_its_gradient():
    rng, weights = np.random.default_rng(0), [np.zeros((61, 12), "f"), np.zeros((13, 3), "f")]
    left, _, right = np.linalg.svd(rng.normal(size=(60, 12)), full_matrices=False)
    hidden = left * np.geomspace(1, 0.02, 12) @ right
    gradient = np.concatenate((hidden.ravel(), rest := rng.normal(size=12 + 39)), dtype="f")
    optimiser = Optimiser(make_backend("cpu"), weights, 100)
    optimiser.step(gradient, rates := optimiser.next_rates())
    moved = -left.T @ optimiser.weights[0][:-1] @ right.T / rates[1]
    np.testing.assert_allclose(moved, np.diag(moved.diagonal()), atol=0.01)
    np.testing.assert_allclose(moved.diagonal(), 1, atol=0.35)
    by_adam = np.append(optimiser.weights[0][-1], optimiser.weights[1])
    np.testing.assert_allclose(by_adam, -rates[0] * np.sign(rest), rtol=1e-3)
