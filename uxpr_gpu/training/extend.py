"""Teach a model further bags: by fitting it anew if it has its whole table, or else by tuning."""

from pathlib import Path

from uxpr_gpu.config import Config
from uxpr_gpu.errors import SetupError
from uxpr_gpu.model.model import Model
from uxpr_gpu.training.comparison import out_of_fold_changes
from uxpr_gpu.training.data.labelled import distinct, read_labelled
from uxpr_gpu.training.fit import fit_model
from uxpr_gpu.training.repack.base import TrainingSample
from uxpr_gpu.training.resources import Resources
from uxpr_gpu.training.tune import fine_tuned


def extend_model(earlier: Model, table: Path | None, config: Config, resources: Resources) -> Model:
    """Return a model that knows the bags of a table as well as its own."""
    route = _refit if earlier.has_whole_table else _tune
    return route(earlier, table, config, resources)


def _refit(earlier: Model, table: Path | None, config: Config, resources: Resources) -> Model:
    _require_same_settings(earlier, config)
    rows, new = earlier.table, read_labelled(table, config, resources, earlier)
    _require_same_features(earlier, new.samples)
    old = [TrainingSample(bag, rows[rows.bag == i]) for i, bag in enumerate(earlier.bags)]
    model = fit_model(
        distinct([*old, *new.samples]),
        config.settings,
        gpu=resources.gpu,
        threads=resources.workers,
        show=True,
        earlier=earlier.repacker,
    )
    return model.with_changes(out_of_fold_changes(earlier, model, new.compared)) if table else model


def _tune(earlier: Model, table: Path | None, config: Config, resources: Resources) -> Model:
    _require_same_settings(earlier, config, "predict", "repack")
    # The bags that it is compared on are held out of a second tuning, which can spare only a third.
    new = read_labelled(table, config, resources, earlier, compare_one_in=3)
    _require_same_features(earlier, new.samples)
    return fine_tuned(earlier, distinct(new.samples), new.compared, resources)


def _require_same_settings(earlier: Model, config: Config, *more_sections: str) -> None:
    old = earlier.settings
    changed = old.differ(config, "unpack", "extract", "labels")
    changed += ["predict.features"] * (old.predict.features != config.predict.features)
    changed += ["repack.method"] * (old.repack.method != config.repack.method)
    changed += old.differ(config, *more_sections)
    if changed:
        raise SetupError(
            f"The config's `{changed[0]}` differs from the model's, whose old scans are not at "
            "hand. Leave it out, or train anew from all the scans."
        )


def _require_same_features(earlier: Model, samples: list[TrainingSample]) -> None:
    if any(each.rows.names != earlier.ensemble.names for each in samples):
        raise SetupError(
            "The model has other features than this release. Train anew from all scans."
        )
