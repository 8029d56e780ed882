"""Write findings for other programs: one scan's to a file, or many to a folder."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.export.masks import export_ct, export_nifti, export_slicer
from uxpr_gpu.results.hdf5 import open_file
from uxpr_gpu.results.matching import locate, read_screened
from uxpr_gpu.results.outcome import Outcome, result_path
from uxpr_gpu.results.run import Run
from uxpr_gpu.system.progress import tracked

#: How each format's files end, by which other programs know them. The first is the default.
ENDINGS = {
    "nifti": (".nii.gz", ".nii"),
    "slicer": (".seg.nrrd",),
    "dicos": (".tdr.dcs", ""),
    "channels": (".png",),
}


class Export(NamedTuple):
    format: str
    rating: bool = False
    with_ct: bool = False
    overwrite: bool = False
    inputs: Sequence[Path] = ()  # where the scans are, if they have moved

    def can_show(self, outcome: Outcome) -> bool:
        """An empty mask, or a report with no threats, would read as a bag without devices."""
        return outcome.has_result and (not outcome.error or self.format == "channels")

    def path_in(self, folder: Path, scan: str) -> Path:
        name = result_path(folder, scan).removeprefix("scans/").removesuffix(".h5")
        return folder / f"{name}{'.mask' * (self.format == 'nifti')}{ENDINGS[self.format][0]}"

    def ct_beside(self, path: Path) -> Path:
        ending = next(end for end in ENDINGS[self.format] if path.name.lower().endswith(end))
        stem = path.name[: len(path.name) - len(ending)].removesuffix(".mask")
        return path.with_name(f"{stem}.ct{ending if self.format == 'nifti' else '.nrrd'}")


def export(run: Run, paths: dict[str, Path], how: Export) -> Iterator[str]:
    """Write each scan to its path. Yield why a CT could not be written, for each such scan."""
    if how.rating and how.format != "nifti":
        raise SetupError("--rating goes with --format nifti.")
    for path in paths.values():
        if not path.name.lower().endswith(endings := ENDINGS[how.format]):
            raise SetupError(f"{path}: end its name in {' or '.join(endings)}.")
        for file in (path, how.ct_beside(path))[: 1 + how.with_ct]:
            if file.exists() and not how.overwrite:
                raise SetupError(f"{file}: exists. Choose another name, or add --overwrite.")
    sources = locate(run, how.inputs) if how.with_ct else {}
    for name, path in tracked(paths.items(), "Exporting", "scan", len(paths), len(paths) > 1):
        _write(run.result_file(name), path, how)
        try:
            if how.with_ct:
                export_ct(read_screened(run.outcomes[name], sources.get(name)), how.ct_beside(path))
        except ScanError as error:
            yield f"{name}: its CT was not written. {error}"


def _write(result_file: Path, path: Path, how: Export) -> None:
    with open_file(result_file) as result:
        if how.format == "nifti":
            export_nifti(result, path, "rating" if how.rating else "device_labels")
        elif how.format == "slicer":
            export_slicer(result, path)
        elif how.format == "dicos":
            from uxpr_gpu.export.dicos import export_dicos

            export_dicos(result, path)
        else:
            from uxpr_gpu.export.channels import draw_channels

            draw_channels(result, path)
