"""Work out from a run's files what has become of each scan.

The result files are the record. The journal repeats their outcomes, so that they need not all be
opened, and adds the failures and where each scan lies now. The manifest repeats the names.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from uxpr_gpu.results.hdf5 import DamagedResult, check_result
from uxpr_gpu.results.journal import read_journal
from uxpr_gpu.results.manifest import Manifest
from uxpr_gpu.results.outcome import PENDING, Outcome, result_path, stamp
from uxpr_gpu.scans.finding.lists import is_list
from uxpr_gpu.system.files import printable

log = logging.getLogger(__name__)


def recall(folder: Path, manifest: Manifest, thorough: bool = False) -> dict[str, Outcome]:
    """Unless `thorough`, a result is checked only if its size or times have changed."""
    sources = dict(zip(manifest.scans, manifest.sources, strict=False))
    noted = {name: Outcome(name, PENDING, source=sources.get(name, "")) for name in manifest.scans}
    noted |= read_journal(folder)
    files = {name: result_path(folder, name) for name in noted}
    outcomes = {
        name: _on_disk(folder / files[name], outcome, manifest, thorough)
        for name, outcome in noted.items()
    }
    # Formats 1 and 2 kept no other trace of a scan that had left the inputs, or been renamed.
    places = {outcome.source for outcome in outcomes.values()}
    for path, found in stored_results(folder, skip=set(files.values())):
        if found.scan not in outcomes and found.source not in places:
            unlisted = Outcome(found.scan, PENDING, source=found.source, gone=bool(manifest.scans))
            if (outcome := _on_disk(path, unlisted, manifest, thorough)).has_result:
                outcomes[found.scan] = outcome
    # Nor did they say where a scan without a result lies.
    roots = (o.source.removesuffix(n) for n, o in outcomes.items() if o.source.endswith(f"/{n}"))
    root = next(roots, f"{os.path.commonpath(manifest.inputs)}/" if manifest.inputs else "")
    return {
        name: outcome if outcome.source else replace(outcome, source=root + name)
        for name, outcome in sorted(outcomes.items())
    }


def stored_results(folder: Path, skip: set[str]) -> Iterator[tuple[Path, Outcome]]:
    """Yield the result files that are whole and lie where their names say, with their outcomes."""
    for parent, _, names in os.walk(folder / "scans"):
        for name in names:
            relative = f"{parent}/{name}".removeprefix(f"{folder}/")
            if name.endswith(".h5") and relative not in skip:
                with suppress(DamagedResult, OSError):
                    check_result(path := folder / relative)
                    if result_path(folder, (found := Outcome.from_result(path)).scan) == relative:
                        yield path, found


def _on_disk(path: Path, noted: Outcome, manifest: Manifest, thorough: bool) -> Outcome:
    try:
        now = stamp(path)
    except OSError:
        return _lost(noted, "is missing") if noted.has_result else noted
    is_as_noted = bool(noted.stamp) and now[: len(noted.stamp)] == noted.stamp and not thorough
    if is_as_noted and noted.model:
        return noted
    try:
        if not is_as_noted:
            check_result(path)
        found = Outcome.from_result(path)
    except (DamagedResult, OSError):
        cause = "is damaged"
    else:
        if _belongs(found, noted, manifest):
            return found.as_known(noted)
        cause = "is of another scan or run"
    log.warning(printable(f"{path}: {cause}, so {noted.scan} counts as not screened."))
    return _lost(noted, cause)


def _lost(noted: Outcome, cause: str) -> Outcome:
    alarm = f" It was flagged, with {len(noted.devices)} device(s)." * bool(noted.devices)
    return noted.without_result(f"Its result {cause}.{alarm} {PENDING}")


def _belongs(found: Outcome, noted: Outcome, manifest: Manifest) -> bool:
    if (found.scan, found.model) != (noted.scan, manifest.model):
        return False
    if noted.has_result:
        is_same_scan = found.digest and (found.digest, found.read) == (noted.digest, noted.read)
        return bool(is_same_scan) or found.recipe == noted.recipe
    if found.run:  # The command may have been killed before it noted this result.
        return found.run == manifest.id and noted.fingerprint in ("", found.fingerprint)
    if noted.source:
        return found.source == noted.source
    paths = [Path(os.path.abspath(path)) for path in manifest.inputs]
    source = Path(found.source.partition("#")[0])
    return not paths or any(
        is_list(path) or found.source.startswith(printable(path)) or path.parent == source
        for path in paths
    )
