import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.host_gpu import in_place_of_cupy
from uxpr_gpu.backends.choose import choose, make_backend

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

CHOICE = choose("auto")


def pytest_report_header():
    return f"kernels run on {'a GPU too' if CHOICE.cards else 'the host only'}: {CHOICE.reason}"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


@pytest.fixture(scope="session")
def sample_data():
    folder = os.environ.get("UXPR_SAMPLE_DATA")
    if not folder:
        pytest.skip("UXPR_SAMPLE_DATA does not name the folder of sample scans")
    return Path(folder)


@pytest.fixture
def host_cupy():
    """The stand-in for CuPy, which runs the kernels on the host."""
    with in_place_of_cupy() as cupy:
        cupy.tally.clear()
        yield cupy
        cupy.get_default_memory_pool().set_limit(0)


@pytest.fixture(params=["cpu", "host", "gpu"] if CHOICE.cards else ["cpu", "host"])
def backend(request):
    """Numba, the kernels on the host, and the kernels on a card."""
    if request.param == "host":
        request.getfixturevalue("host_cupy")
    return make_backend("cpu" if request.param == "cpu" else "gpu", threads=3)


@pytest.fixture(scope="session")
def toy_table(tmp_path_factory):
    from tests.toys import write_labelled

    return write_labelled(tmp_path_factory.mktemp("toys"), range(24))


@pytest.fixture(scope="session")
def model_path(toy_table):
    from uxpr_gpu.cli import main

    path = toy_table.parent / "toy.uxpr"
    assert main(["train", str(toy_table), "-o", str(path), "-c", "ci", "--device", "cpu"]) == 0
    return path


@pytest.fixture(scope="session")
def model(model_path):
    from uxpr_gpu import load_model

    return load_model(model_path)
