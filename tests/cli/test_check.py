import numpy as np

from tests.scans import scan_writers as w
from tests.toys import toy_bag
from uxpr_gpu.cli import main

BAG = toy_bag(0, 1)[0].hu.clip(-1024)


def test_a_sound_archive_is_described(tmp_path, capsys):
    w.PLACED["dicom"](tmp_path, BAG.repeat(2, axis=0))
    w.PLACED["nifti"](tmp_path, BAG.repeat(2, axis=0))
    (tmp_path / "Thumbs.db").touch()
    assert main(["check", str(tmp_path), "--list"]) == 0
    said = capsys.readouterr().out
    for fact in (
        "1  dicom, uint16",
        "2  48 x 28 x 40",
        "2  2.5 x 2 x 1.5 mm",
        "1  desktop litter",
        "bag.nii: hu (air lies at -1000)",
        "Thumbs.db: ignored",
    ):
        assert fact in said


def test_problems_in_headers_and_voxels_are_listed(tmp_path, capsys):
    w.npy_file(tmp_path / "bare.npy", BAG)
    w.itk_file(tmp_path / "nan.mha", np.where(BAG > 0, np.nan, BAG).repeat(2, axis=0))
    (tmp_path / "empty.nii").touch()
    assert main(["check", str(tmp_path)]) == 3
    said = capsys.readouterr().out
    assert all(fact in said for fact in ("3 of 3", "--spacing-mm", "NaN", "empty.nii"))


def test_options_go_on_top_of_the_config(tmp_path, capsys):
    raw, config = str(w.BARE["raw"](tmp_path, BAG)), tmp_path / "site.yaml"
    config.write_text("read: {raw_shape: [24, 28, 40], raw_dtype: uint16, spacing_mm: [9, 9, 9]}")
    assert main(["check", raw, "-c", str(config), "--spacing-mm", "5", "4", "3"]) == 0
    assert "5 x 4 x 3 mm" in capsys.readouterr().out


def test_wrong_usage(tmp_path, capsys):
    assert main(["check", str(tmp_path)]) == 2
    assert main(["check", str(tmp_path), "--spacing-mm", "1", "0", "1"]) == 2
    assert "spacing_mm must be" in capsys.readouterr().err
