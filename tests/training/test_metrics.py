import numpy as np
import pytest
from sklearn import metrics

from uxpr_gpu.training.metrics import scores


@pytest.mark.parametrize("n_classes", [2, 5])
def test_metrics_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(n_classes)
    target, counts = rng.integers(0, n_classes, 300), rng.integers(1, 6, (300, n_classes))
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    predicted = probabilities.argmax(axis=1)
    assert scores(target, probabilities) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(target, predicted),
            "errors": metrics.zero_one_loss(target, predicted, normalize=False),
            "auroc": metrics.roc_auc_score(target > 0, 1 - probabilities[:, 0]),
            "nll": metrics.log_loss(target, probabilities),
            "sensitivity": metrics.recall_score(target > 0, predicted > 0),
            "specificity": metrics.recall_score(target == 0, predicted == 0),
        }
    )
