"""A benchmark's figures as text and as a plot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uxpr_gpu.pipeline import ON_THE_CARD
from uxpr_gpu.system.files import writing

Report = dict[str, Any]


def _title(run: Report) -> str:
    kind = "card" if "cards" in run else "worker"
    return f"{run[kind + 's']} {kind}{'s' * (run[kind + 's'] > 1)}"


def _setting(report: Report) -> str:
    scan, hardware = report["first_scan"], report["hardware"]
    return (
        f"{hardware['processor']}, {hardware['cores']} cores; cards: {hardware['cards']}. "
        f"First scan: {' x '.join(map(str, scan['shape']))} {scan['format']}, "
        f"{scan['runs_per_voxel']:.2f} runs per voxel."
    )


def lines(report: Report, earlier: Report | None = None) -> Iterator[str]:
    def row(name: str, now: Report, then: Report | None) -> str:
        text = "{median_ms:10.1f} ms ({min_ms:.1f} to {max_ms:.1f})".format(**now)
        change = f"{then['median_ms'] / now['median_ms']:.2f}x as fast" if then else ""
        return f"  {name:28}{text:40}{change}".rstrip()

    yield _setting(report)
    yield f"Versions: {', '.join(report['versions'])}."
    yield f"The model was trained on {report['model']}."
    if earlier and _setting(earlier) != _setting(report):
        yield f"The earlier benchmark differs: {_setting(earlier)}"
    yield "\nExact sieve at five scales: median (least to most)"
    for name, times in report["sieve"].items():
        yield row(name, times, earlier["sieve"].get(name) if earlier else None)
    earlier_runs = {_title(run): run for run in earlier["runs"]} if earlier else {}
    for run in report["runs"]:
        then, rate, first = earlier_runs.get(_title(run)), run["bags_per_hour"], report["runs"][0]
        notes = f", {rate / first['bags_per_hour']:.2f}x {_title(first)}" * (run is not first)
        notes += f", {rate / then['bags_per_hour']:.2f}x the earlier benchmark" if then else ""
        yield f"\n{_title(run)}: {rate:,.0f} bags an hour over {run['scans']} scans{notes}"
        for name, times in run["stages"].items():
            yield row(name, times, then["stages"].get(name) if then else None)
        peak = {name: f"{size / 1e9:.2f} GB" for name, size in run["peak_bytes"].items()}
        yield "  Limited by {limit}. Start and end took {start_and_end_s:.1f} s more.".format(**run)
        yield "  Peak memory: {worker} a worker, {all_workers} in all, {device} a card.".format(
            **peak
        )
        yield f"  A result takes {run['result_bytes'] / 1e6:.2f} MB."
    if "workers" in (last := report["runs"][-1]):
        share, stages = last["card_share"], ", ".join(ON_THE_CARD)
        yield f"\nA card could take {share:.0%} of this time ({stages})."
        yield f"With one, these cores would screen at most {1 / (1 - share):.1f}x as fast."


def plot(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    stages, rates = figure.subplots(1, 2, width_ratios=(3, 2))
    last = report["runs"][-1]
    median, least, most = (
        [stage[f"{name}_ms"] for stage in last["stages"].values()]
        for name in ("median", "min", "max")
    )
    colours = ["#f07800" if name == last["limit"] else "#286ee6" for name in last["stages"]]
    stages.barh(list(last["stages"]), median, color=colours)
    stages.hlines(list(last["stages"]), least, most, "black")
    stages.invert_yaxis()
    stages.set(xlabel="ms a bag: median and range", title=f"Stages, with {_title(last)}")
    bars = rates.bar(
        list(map(_title, report["runs"])), [r["bags_per_hour"] for r in report["runs"]]
    )
    rates.bar_label(bars, fmt="{:,.0f}")
    rates.margins(y=0.1)
    rates.set(ylabel="Bags an hour", title="End to end")
    figure.suptitle(_setting(report), fontsize=10, parse_math=False)
    with writing(path) as aside:
        figure.savefig(aside, format=path.suffix[1:].lower(), dpi=110)
