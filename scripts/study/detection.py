"""How well the default method finds devices, and what each of its ingredients adds."""

from collections.abc import Iterator

import pandas as pd

import uxpr_gpu
from study.tables import AT_OWN_THRESHOLD, ON_THE_CURVE, detection_table, short, table
from study.workspace import OTHER_VOXELS, Config, Study
from uxpr_gpu.settings import Unpacking


def default(study: Study) -> str:
    found = {name: study.screened("default", name) for name in ("test", *OTHER_VOXELS, "strange")}
    path, minutes = study.model("default")
    model, scores = uxpr_gpu.load_model(path), study.folder / "default-on-test/scores"
    weights = model.ensemble.weights["vote"]
    share = weights["hive_cote"] / sum(weights.values())
    about = [[f"{minutes:.1f}", short(model.threshold), f"{share:.0%}"]]
    sizes = pd.read_csv(scores / "classes.csv").query("by == 'size'").itertuples()
    mistakes = scores / "mistakes.csv"
    causes = pd.read_csv(mistakes).value_counts(["mistake", "cause"]) if mistakes.exists() else {}
    return (
        table(["Minutes to train", "Threshold", "HIVE-COTE's share of the vote"], about)
        + detection_table(found, AT_OWN_THRESHOLD, ON_THE_CURVE, {"bag_auroc": "Bag AUROC"})
        + table(
            ["Longest side", "Devices", "Found"],
            ([row.group, str(row.devices), short(row.devices_found)] for row in sizes),
        )
        + table(["Mistake", "Cause", "Count"], ([*key, str(n)] for key, n in causes.items()))
    )


def _steps() -> Iterator[tuple[str, Config]]:
    """Each config adds one thing to the one before."""
    config: Config = {
        "unpack": {"scales": list(Unpacking.scales), "changes": "absolute", "lowest_level": 0},
        "labels": {"coarse_copy_mm": None},
        "predict": {"classifiers": ["xgboost"], "features": ["levels"]},
        "repack": {"method": "votes", "join_parts": False},
    }
    yield "Stricter labels, cumulative levels", config
    config["repack"]["method"] = "learned"
    yield "The learned repack", config
    del config["unpack"]
    yield "15 scales, bright changes only", config
    config["predict"]["features"] += ["surroundings", "shape"]
    yield "Surroundings and shape", config
    del config["predict"]["features"], config["repack"]["join_parts"]
    yield "Parents and children, joining near parts", config
    del config["predict"]
    yield "HIVE-COTE behind the gate", config


def votes_of_xgboost(study: Study) -> dict[str, pd.DataFrame]:
    """By classifier: the vote, and the true labels."""
    output = study.tested("xgboost", {"base": "paper", "predict": {"classifiers": ["xgboost"]}})
    return dict(list(pd.read_csv(output / "detection.csv").groupby("classifier")))


def ingredients(study: Study) -> str:
    found = {"`paper`": study.screened("paper", "test")}
    found["XGBoost in HIVE-COTE's place"] = votes_of_xgboost(study)["vote"]
    for number, (title, config) in enumerate(_steps()):
        rows = pd.read_csv(study.tested(f"step-{number}", config) / "detection.csv")
        found[title] = rows[rows.classifier == "vote"]
    found["The network, links and coarse copies: `default`"] = study.screened("default", "test")
    return detection_table(found, ON_THE_CURVE)


def real_scan(study: Study) -> str:
    model = uxpr_gpu.load_model(study.model("default")[0])
    devices = uxpr_gpu.screen_scan(uxpr_gpu.read_scan(study.args.real), model).devices
    body = (
        [each.kind, short(each.probability), *map("{}-{}".format, *each.box_voxels)]
        for each in devices
    )
    return table(["Reported as", "Probability", "z", "y", "x"], body)
