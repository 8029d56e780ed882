"""Extend a model that is too large to carry its training table, such as `general`.

XGBoost gains some trees and the network is tuned. What turns their answers into devices stays.
"""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from uxpr_gpu.model.file import new_model
from uxpr_gpu.model.model import Model
from uxpr_gpu.predict.boosting import Boosted
from uxpr_gpu.predict.table import Table
from uxpr_gpu.predict.vote import XGBOOST
from uxpr_gpu.repack.linked.method import Linked
from uxpr_gpu.system.progress import progress_bar
from uxpr_gpu.training.network import fit_network, interpolated
from uxpr_gpu.training.ranking import reported_names
from uxpr_gpu.training.samples import TrainingSample

_ROUNDS, _STEPS_A_BAG, _MOST_STEPS = 30, 10, 2000
#: Of the usual learning rate; and of the way from the old weights to the tuned ones.
_RATE, _SHARE = 0.15, 0.6


def fine_tuned(earlier: Model, samples: list[TrainingSample], gpu: bool) -> Model:
    ensemble, repacker, settings = earlier.ensemble, earlier.repacker, earlier.settings
    bags, seed = [each.bag for each in samples], settings.predict.seed
    assert isinstance(repacker, Linked)
    if sum(len(each.rows) for each in samples):
        rows, member = Table.join([each.rows for each in samples]), ensemble.members[XGBOOST]
        how = replace(settings.predict.xgboost, rounds=_ROUNDS), seed, gpu, rows.weight, rows.names
        boosted = Boosted.fit(rows.features, rows.target, *how, start=member.estimator)
        members = ensemble.members | {XGBOOST: replace(member, estimator=boosted)}
        ensemble = replace(ensemble, members=members)

        pairs = [(each.inputs, each.rows) for each in samples if each.inputs]
        steps, old = min(_STEPS_A_BAG * len(pairs), _MOST_STEPS), repacker.network
        with threadpool_limits(1, "blas"), progress_bar("Tuning the network", "step", steps) as bar:
            tuned = fit_network(pairs, settings.repack, steps, seed, old, bar.update, _RATE)
        names = reported_names(bags)
        added = [names.get(name, "") for name in tuned.classes[len(old.classes) :]]
        network = interpolated(old, tuned, _SHARE)
        repacker = replace(repacker, network=network, classes=repacker.classes + added)
    every = earlier.bags + [replace(bag, boxes=[], other_boxes=[]) for bag in bags]
    return new_model(settings, ensemble, repacker, earlier.table, every, {}, has_whole_table=False)
