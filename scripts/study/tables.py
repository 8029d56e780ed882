"""Markdown tables."""

import math
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

AT_OWN_THRESHOLD = {
    "devices_found": "Devices found",
    "false_per_bag": "False a bag",
    "count_exact": "Count exact",
}
ON_THE_CURVE = {
    "found_at_0.1_false": "Found at 0.1 false",
    "found_at_0.25_false": "at 0.25",
    "found_at_0.5_false": "at 0.5",
    "average_precision_0.25": "AP at IoU 0.25",
    "average_precision_0.5": "at 0.5",
}


def table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = (header, ["---"] * len(header), *body)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows) + "\n"


def short(number: float, digits: int = 2) -> str:
    return "" if math.isnan(number) else f"{number:.{digits}f}".removeprefix("0")


def detection_table(found: Mapping[str, pd.DataFrame], *measures: Mapping[str, str]) -> str:
    """Each of `found` is one classifier's rows of detection.csv."""
    titles = {key: title for each in measures for key, title in each.items()}

    def cells(rows: pd.DataFrame) -> list[str]:
        chosen = rows.set_index("measure").loc[list(titles), ["value", "low", "high"]].to_numpy()
        return ["{} ({}-{})".format(*map(short, e)) * (not math.isnan(e[0])) for e in chosen]

    body = ([name, str(rows.bags.iloc[0]), *cells(rows)] for name, rows in found.items())
    return table(["", "Bags", *titles.values()], body)
