import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample_data():
    folder = os.environ.get("UXPR_SAMPLE_DATA")
    if not folder:
        pytest.skip("UXPR_SAMPLE_DATA does not name the folder of sample scans")
    return Path(folder)
