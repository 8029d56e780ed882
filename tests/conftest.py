import locale
import os
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.batch.inline import use_inline_worker
from tests.host_gpu import in_place_of_cupy
from tests.toys import here, made_once, write_labelled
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
pytest_plugins = ["tests.finished_run"]


def pytest_report_header():
    return f"kernels run on {'a GPU' if CHOICE.cards else 'the host harness'}: {CHOICE.reason}"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


@pytest.fixture(autouse=True)
def _unchanged_locale():
    """Neither the product nor a test's library may change how its process reads text."""
    before = locale.setlocale(locale.LC_ALL), locale.getencoding()
    yield
    after = locale.setlocale(locale.LC_ALL), locale.getencoding()
    locale.setlocale(locale.LC_ALL, before[0])
    assert after == before


@pytest.fixture(autouse=True)
def _inline_worker(monkeypatch):
    """A run that a test starts in its own process gets no cluster. `toys.uxpr` starts real ones."""
    use_inline_worker(monkeypatch)


@pytest.fixture(scope="session")
def sample_data():
    folder = os.environ.get("UXPR_SAMPLE_DATA")
    if not folder:
        pytest.skip("UXPR_SAMPLE_DATA does not name the folder of sample scans")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def host_cupy():
    """The stand-in for CuPy, which runs the kernels on the host."""
    with in_place_of_cupy() as cupy:
        cupy.tally.clear()
        yield cupy
        cupy.get_default_memory_pool().set_limit(0)


@pytest.fixture
def cupy(request):
    """CuPy itself if there is a card, and else the stand-in."""
    return import_module("cupy") if CHOICE.cards else request.getfixturevalue("host_cupy")


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu":
        request.getfixturevalue("cupy")
    backend = make_backend(request.param, threads=3)
    assert ("Host harness" in backend.hardware) == (request.param == "gpu" and not CHOICE.cards)
    return backend


@pytest.fixture(scope="session")
def toy_table(tmp_path_factory):
    def make(folder):
        write_labelled(folder, range(24))

    return made_once(tmp_path_factory, "toys", make) / "objects.csv"


def train_ci(table, folder):
    options = "-c", "ci", "--device", "cpu", "--cache", table.with_name(".uxpr-cache")
    assert here("train", table, "-o", folder / "toy.uxpr", *options) == 0


@pytest.fixture(scope="session")
def model_path(tmp_path_factory, toy_table):
    return made_once(tmp_path_factory, "model", partial(train_ci, toy_table)) / "toy.uxpr"


@pytest.fixture(scope="session")
def gated_model_path(tmp_path_factory):
    """One device is labelled harmless, so that the members behind the gate have two classes."""

    def make(folder):
        table = write_labelled(folder, range(12))
        table.write_text(table.read_text().replace("4.nii,1,phone,yes", "4.nii,1,box,no"))
        train_ci(table, folder)

    return made_once(tmp_path_factory, "gated", make) / "toy.uxpr"


@pytest.fixture(scope="session")
def model(model_path):
    from uxpr_gpu import load_model

    return load_model(model_path)
