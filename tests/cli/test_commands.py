from tests.host_gpu import STAND_IN
from tests.toys import BLOCKER, EXTRAS, environment, uxpr


def test_doctor_checks_each_card():
    code, output = uxpr("doctor", env=environment(STAND_IN, CUDA_VISIBLE_DEVICES="2,5"))
    assert code == 0, output
    assert "Card 2 (Host harness, 16 GiB): agrees with the CPU" in output
    assert "Card 5" in output
    assert "unpack, extract          GPU" in output


def test_help_imports_nothing_heavy(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BLOCKER)
    env = environment(tmp_path, BLOCKED=f"{EXTRAS} numpy numba scipy h5py cupy")
    code, output = uxpr("screen", "--help", env=env)
    assert (code, "--scheduler" in output) == (0, True)
