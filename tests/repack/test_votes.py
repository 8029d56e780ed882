import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests.volumes import textured
from uxpr_gpu.backends.base import Masks
from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.extract.measure import extract
from uxpr_gpu.repack.votes import Votes
from uxpr_gpu.settings import Settings
from uxpr_gpu.unpack.channels import Unpacked
from uxpr_gpu.unpack.working_grid import WorkingScan

cpu = make_backend("cpu")


@given(seed=st.integers(0, 10**6))
def test_repack_is_the_papers_vote(seed):
    rng, shape = np.random.default_rng(seed), (4, 9, 12)
    volumes = [textured(shape, seed + k) for k in range(4)]
    labels = cpu.label(Masks.pack(cpu, [v > np.median(v) for v in volumes]))
    unpacked = Unpacked(WorkingScan(volumes[0], shape, np.eye(4)), labels)
    segments = extract(cpu, unpacked, Settings(), False).to_segments()
    channels = labels.by_mask(cpu)
    electrical = rng.random(len(segments))
    found = Votes(0.5).repack(
        cpu, segments, np.column_stack((1 - electrical, electrical)), Settings()
    )

    painted = [c.paint(electrical[segments.channel == k], float) for k, c in enumerate(channels)]
    np.testing.assert_array_equal(found.rating, np.minimum(sum(p > 0.5 for p in painted), 2))
    expected, count = ndimage.label(found.rating == 2)
    assert len(found.devices) == count
    for device in found.devices:
        inside = found.device_labels == device.number
        np.testing.assert_array_equal(inside, expected == expected[inside][0])
        voters = [p for channel in painted for p in np.unique(channel[inside]) if p > 0.5]
        assert device.probability == pytest.approx(np.mean(voters))
    probabilities = [device.probability for device in found.devices]
    assert probabilities == sorted(probabilities, reverse=True)
    assert found.score == probabilities[0] if count else found.score <= 0.5
