import json

from tests.toys import here, uxpr, write_scan
from uxpr_gpu.backends.cpu import CpuBackend


def test_bench_reports_stages_rates_and_the_change(model_path, tmp_path):
    options = "-m", model_path, "--bags", 3, "--voxel-mm", 16, "--workers", 1, "--device", "cpu"
    code, output = uxpr(
        "bench", *options, "--json", tmp_path / "a.json", "--plot", tmp_path / "a.png"
    )
    assert code == 0, output
    report = json.loads((tmp_path / "a.json").read_text())
    (run,) = report["runs"]
    assert {"read", "unpack", "extract", "hive_cote", "network", "repack", "write"} <= set(
        run["stages"]
    )
    assert (run["scans"], report["first_scan"]["shape"]) == (3, [32, 32, 32])
    assert f"{run['bags_per_hour']:,.0f} bags an hour" in output
    assert f"Limited by {run['limit']}" in output
    assert 0 < run["card_share"] < 1
    assert f"A card could take {run['card_share']:.0%} of this time (unpack, extract" in output
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")

    from uxpr_gpu.bench.show import lines

    slower = json.loads(json.dumps(report))
    slower["runs"][0]["bags_per_hour"] /= 2
    assert "2.00x the earlier benchmark" in "\n".join(lines(report, slower))


def test_a_wrong_answer_gets_no_figures(model_path, tmp_path, monkeypatch, capsys):
    write_scan(tmp_path / "a.nii", 0, 1)
    monkeypatch.setattr(CpuBackend, "sieve", lambda _, volume, plan: [volume] * len(plan.scales))
    options = "-m", model_path, "--device", "cpu", "--json", tmp_path / "a.json"
    assert here("bench", tmp_path / "a.nii", *options) == 1
    assert "differs from its definition" in capsys.readouterr().err
    assert not (tmp_path / "a.json").exists()
