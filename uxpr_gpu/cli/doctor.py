"""List cards and libraries, say what each stage will run on, and check a test bag on each card."""

import argparse

from uxpr_gpu.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_device(parser)


def run(args: argparse.Namespace) -> int:
    from uxpr_gpu.batch.cluster import choose_apart, worker_specs
    from uxpr_gpu.diagnostics.doctor import examine, examine_cpu
    from uxpr_gpu.diagnostics.libraries import installed, versions
    from uxpr_gpu.system.machine import free_memory_bytes, usable_cores

    print("Libraries")
    for module, found in versions().items():
        clash = "  <- they overwrite each other: uninstall both, install one" * (" and " in found)
        print(f"  {module:12} {found}{clash}")
    choice, memory = choose_apart(args.device), free_memory_bytes()
    plan = worker_specs(choice.cards, None, n_scans=10**6, memory_bytes=memory)
    print(f"\n{usable_cores()} cores, {memory / 1e9:.1f} GB of memory to use. {choice}")

    print("\nTest bag")
    faults = [examine_cpu()]
    print(f"  CPU: {faults[0] or 'works'}")
    reports = [examine(spec.card) for spec in plan[: choice.cards]]
    for spec, report in zip(plan, reports, strict=False):
        print(f"  Card {spec.card} ({report.hardware}): {report.fault or 'agrees with the CPU'}")
        faults.append(report.fault)

    boosting = " and ".join(sorted({report.xgboost_device for report in reports} or {"cpu"}))
    stages = {
        "read, repack, write": "CPU",
        "unpack, extract": choice.name.upper(),
        "predict: XGBoost": boosting.upper(),
        "predict: HIVE-COTE": "CPU",
        "fit: forest and 1-NN": "GPU" if choice.cards and installed("cuml") else "CPU",
    }
    print(f"\nStages, on {choice.cards} GPU and {len(plan) - choice.cards} CPU workers")
    for stage, where in stages.items():
        print(f"  {stage:24} {where}")
    return 2 if any(faults) else 0
