"""The paper's method from end to end, the sizes of its members, and the paper's experiments."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import uxpr_gpu
from study.detection import votes_of_xgboost
from study.tables import AT_OWN_THRESHOLD, ON_THE_CURVE, detection_table, short, table
from study.workspace import Study
from uxpr_gpu.predict.members import fit_member
from uxpr_gpu.predict.table import Table
from uxpr_gpu.settings import Predicting
from uxpr_gpu.training.metrics import auroc, scores

MEASURES = ("accuracy", "auroc", "sensitivity", "specificity")
#: Beside those of `paper`, a smaller and a larger. The larger are aeon's defaults or near them.
_SIZES = {
    "shapelet_transform": [
        {"shapelet_candidates": 300, "shapelets": 50},
        {"shapelet_candidates": 10000, "shapelets": 1000},
    ],
    "boss": [
        {"boss_candidates": 10, "boss_members": 5},
        {"boss_candidates": 250, "boss_members": 50},
    ],
    "elastic_ensemble": [
        {"elastic_references": 100, "elastic_bins": 16},
        {"elastic_references": 600, "elastic_bins": 64},
    ],
    "rise": [{"trees": 50}, {"trees": 500}],
    "time_series_forest": [{"trees": 50}, {"trees": 500}],
}


def _segments(study: Study, bags: str) -> list[Table]:
    return [rows for _, rows, _ in study.dataset(bags, "paper").segments]


def end_to_end(study: Study) -> str:
    path, minutes = study.model("paper")
    model, bags = uxpr_gpu.load_model(path), _segments(study, "test")
    model.ensemble.predict(bags[0].features)  # It compiles.
    started = time.process_time()
    opinions = [model.ensemble.predict(rows.features) for rows in bags]
    cpu_s = (time.process_time() - started) / len(bags)

    target, measured = Table.join(bags).target, {}
    for name in list(opinions[0])[:-1]:
        opinion = np.concatenate([each[name] for each in opinions])
        measured[name] = scores(target, opinion, model.held_out[name]["threshold"])
    others = votes_of_xgboost(study)
    measured["xgboost"] = dict(pd.read_csv(study.folder / "xgboost/classifiers.csv").iloc[0])
    found = {"`paper`": study.screened("paper", "test"), "XGBoost": others["vote"]}
    found["True labels"] = others["true labels"]
    about = [f"{minutes:.1f}", f"{cpu_s:.1f}", short(model.threshold), f"{target.mean():.1%}"]
    return (
        table(["Minutes to train", "CPU-s a bag", "Threshold", "Electrical segments"], [about])
        + table(
            ["", "AUROC", "Sensitivity", "Specificity"],
            ([name, *(short(row[m], 3) for m in MEASURES[1:])] for name, row in measured.items()),
        )
        + detection_table(found, AT_OWN_THRESHOLD, ON_THE_CURVE)
    )


def member_sizes(study: Study) -> str:
    """On the tuning bags: all their electrical segments, and a tenth of the others."""
    train, tune = (Table.join(_segments(study, name)) for name in ("train", "tune"))
    tune = tune[(tune.target > 0) | (np.arange(len(tune)) % 10 == 0)]
    settings, plan = study.dataset("train", "paper").config.predict, []
    for name, (smaller, larger) in _SIZES.items():
        own = {key: getattr(settings.hive_cote, key) for key in smaller}
        plan += [(name, sizes) for sizes in ([own] * 3 if study.small else [smaller, own, larger])]
    results = Parallel(1 if study.small else -1, batch_size=1)(
        delayed(_measure)(name, train, tune, settings, sizes) for name, sizes in plan
    )
    found = [opinion for opinion, _, _ in results]

    def area(opinion: np.ndarray) -> str:
        return short(auroc(tune.target > 0, opinion), 3)

    body = []
    for k, ((name, sizes), (opinion, fit_s, ms)) in enumerate(zip(plan, results, strict=True)):
        together = sum(found[1::3]) - found[k // 3 * 3 + 1] + opinion
        size = ", ".join(f"{n} {key.rpartition('_')[2]}" for key, n in sizes.items())
        cells = area(opinion), area(together), f"{fit_s:.0f}", f"{ms:.1f}"
        body.append([name * (k % 3 == 0), f"**{size}**" if k % 3 == 1 else size, *cells])
    body.append(["all five", "the largest", "", area(sum(found[2::3])), "", ""])
    return table(["Member", "Size", "AUROC", "In the five", "CPU-s to fit", "ms a segment"], body)


def _measure(name: str, train: Table, tune: Table, settings: Predicting, sizes: dict) -> tuple:
    settings = replace(settings, hive_cote=replace(settings.hive_cote, **sizes))
    few = train[np.argsort(train.target)[np.r_[:10, -10:0]]]
    fit_member(name, few, 2, Predicting(), False).probabilities(few.features)  # It compiles.
    started = time.process_time()
    member, fitted = fit_member(name, train, 2, settings, False), time.process_time()
    opinion = member.probabilities(tune.features)[:, 1]
    return opinion, fitted - started, 1000 * (time.process_time() - fitted) / len(tune)


def experiments(study: Study) -> str:
    """Each cell is accuracy / AUROC / sensitivity / specificity."""
    sizes = ("--folds", 2, "--packed-bags", 2) if study.small else ("--folds", 3)
    output = study.evaluate("experiments", {"base": "experiments"}, *sizes)
    rows = pd.read_csv(output / "classifiers.csv")
    rows["cell"] = ["/".join(short(x, 3) for x in each) for each in rows[list(MEASURES)].values]
    names = list(rows.experiment.unique())
    cells = rows.pivot(index="classifier", columns="experiment", values="cell")
    counts = rows.groupby("experiment").first()
    cells.loc["cases (electrical)"] = counts.cases.astype(str) + counts.electrical.map(
        " ({})".format
    )
    cells = cells.loc[[*rows.classifier.unique(), "cases (electrical)"]]
    found = dict(list(pd.read_csv(output / "detection.csv").groupby("classifier", sort=False)))
    return "".join(
        table(["", *part], cells[part].itertuples()) for part in (names[:4], names[4:])
    ) + detection_table(found, AT_OWN_THRESHOLD, {"average_precision_0.25": "AP at IoU 0.25"})
