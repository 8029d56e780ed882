"""Who does what, and that it never shows in the results."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import h5py
import numpy as np
import pytest
from distributed import Security

import uxpr_gpu
from tests.host_gpu import STAND_IN
from uxpr_gpu.batch import cluster
from uxpr_gpu.results.run import Run


def assert_as_one_by_one(night, model):
    run = Run.open(night.run)
    for name, outcome in run.outcomes.items():
        if not outcome.error:
            alone = uxpr_gpu.screen_scan(
                uxpr_gpu.read_scan(night.archive / name), model, device="cpu"
            )
            assert (outcome.score, outcome.devices) == (alone.score, alone.devices)
            with h5py.File(run.result_file(name)) as file:
                np.testing.assert_array_equal(file["rating"], alone.rating)
                for classifier, stored in file["segments/probability"].items():
                    np.testing.assert_array_equal(stored, 1 - alone.opinions[classifier][:, 0])


def test_cards_run_only_their_stages_and_cpu_workers_run_hive_cote_in_batches(night, model):
    for i in range(20):
        night.add(f"bag{i}", devices=i % 3)
    code, output = night.screen(
        "--device", "auto", "--workers", 1, paths=[STAND_IN], CUDA_VISIBLE_DEVICES="3,4"
    )
    assert (code, "Using the GPU: 2 x" in output) == (0, True), output
    loaders = [process for process, _ in night.events("load")]
    assert len(loaders) == len(set(loaders)) == 3
    batches = [(process, int(rows)) for process, rows in night.events("hive_cote") if int(rows) > 5]
    (host,) = {process for process, _ in batches}
    assert {process for process, _ in night.events("read") + night.events("write")} == {host}
    for stage in ("unpack", "extract", "predict", "network"):
        assert host not in {process for process, _ in night.events(stage)}
        assert len(night.events(stage)) == 20
    assert len(batches) <= 5
    for row in night.rows.values():
        with h5py.File(night.run / row["result"]) as file:
            assert file.attrs["backend"] == file.attrs["network_device"] == "gpu"
    assert_as_one_by_one(night, model)


def test_the_command_loads_no_xgboost_and_no_segments(night):
    """XGBoost would take memory on the first card."""
    night.add("a")
    script = """
import sys
from uxpr_gpu.cli import main
from uxpr_gpu.geometry.regions import Regions
Regions.__setstate__ = lambda *_: 1 / 0
sys.exit(main(sys.argv[1:]) or "xgboost" in sys.modules)
"""
    command = [sys.executable, "-c", script, *map(str, night.command("--device", "gpu"))]
    environment = night.environment(STAND_IN, CUDA_VISIBLE_DEVICES="0")
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_bags_in_flight_follow_memory(night):
    night.add(*(f"slow{i}" for i in range(6)))
    for_one_bag = 1.5 * 9 * 24 * 28 * 40
    memory_gb = (2 * cluster.WORKER_BYTES + for_one_bag) / 1e9
    assert night.screen("--workers", 2, "--threads", 1, "--memory-gb", memory_gb)[0] == 0
    kinds = [line.split()[1] for line in night.log.read_text().splitlines()]
    assert [kind for kind in kinds if kind in ("read", "done")] == ["read", "done"] * 6


@pytest.mark.parametrize(("cores", "cards"), [(16, 1), (16, 4), (64, 8), (7, 2), (16, 0), (1, 0)])
def test_there_is_a_process_for_each_core(monkeypatch, cores, cards):
    monkeypatch.setattr(cluster, "usable_cores", lambda: cores)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    specs = cluster.worker_specs(cards, None, n_scans=1000, memory_bytes=2**40)
    assert len(specs) == cores
    assert [spec.card for spec in specs if spec.card] == [str(card) for card in range(cards)]


def test_a_separately_started_cluster_with_tls(night, model, tmp_path):
    keys = Security.temporary()
    (tmp_path / "cert.pem").write_text(keys.tls_ca_file)
    (tmp_path / "key.pem").write_text(keys.tls_client_key)
    tls = {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": tmp_path / "cert.pem"}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{role}__CERT"] = tmp_path / "cert.pem"
        tls[f"DASK_DISTRIBUTED__COMM__TLS__{role}__KEY"] = tmp_path / "key.pem"
    night.add(*(f"slow{i}" for i in range(8)), "kill")
    contact = tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--protocol", "tls", "--scheduler-file", contact]
    common += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--preload", "uxpr_gpu.batch.tls"]

    with ExitStack() as stack:

        def dask(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common]
            env = night.environment(
                **tls, CUDA_VISIBLE_DEVICES="", DASK_TEMPORARY_DIRECTORY=tmp_path
            )
            process = stack.enter_context(
                subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.terminate)

        dask("scheduler", "--port", "0")
        night.wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        dask("worker", "--preload", "faults", "--nworkers", "2", "--nthreads", "2")

        code, output = night.screen("--scheduler", contact, **tls)
        assert (code, list(night.errors)) == (3, ["kill"]), output
        assert len({process for process, _ in night.events("read")}) >= 2
        assert_as_one_by_one(night, model)

        shutil.rmtree(night.run)
        code, output = night.screen("--scheduler", address, "--device", "gpu", "--wait-s", 2, **tls)
        assert (code, "No worker with a usable GPU" in output) == (2, True), output
        code, output = night.screen(
            "--scheduler", address, DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="1s"
        )
        assert (code, "TLS" in output) == (2, True), output


def test_a_run_on_the_cpu_asks_nothing_of_nvml(night, tmp_path):
    """NVML raises when Dask's monitor asks it for card -1."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site/pynvml.py").write_text("def nvmlInit():\n    raise RuntimeError('asked')")
    night.add("a")
    code, output = night.screen(paths=[tmp_path / "site"], CUDA_VISIBLE_DEVICES="-1")
    assert code == 0, output
