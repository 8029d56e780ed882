"""`repack.method: votes`, the paper's: count the channels that call each voxel electrical."""

from dataclasses import dataclass, replace

import numpy as np

from uxpr_gpu.backends.base import Backend
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.network.network import NetworkOutput
from uxpr_gpu.predict.table import Probabilities
from uxpr_gpu.repack.findings import Candidate, Findings, Repacker, make_device
from uxpr_gpu.settings import Settings

#: Its devices merge and split as the threshold moves, so its curve is sampled at these.
SWEEP = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True, eq=False)
class Votes(Repacker):
    """A device is a connected set of the voxels that two channels or more call electrical.

    Its probability is the mean over the segments that voted for it; the paper gives none.
    """

    def repack(
        self,
        backend: Backend,
        segments: Segments,
        vote: Probabilities,
        settings: Settings,
        network_output: NetworkOutput | None = None,
    ) -> Findings:
        candidates = [
            Candidate(device.kind, device.probability, device.box_voxels, threshold)
            for threshold in SWEEP
            if _can_win(segments, vote, threshold)
            for device in _count_votes(backend, segments, vote, settings, threshold).devices
        ]
        found = _count_votes(backend, segments, vote, settings, self.threshold)
        return replace(found, candidates=candidates)


def _can_win(segments: Segments, vote: Probabilities, threshold: float) -> bool:
    return len(np.unique(segments.channel[1 - vote[:, 0] > threshold])) > 1


def _count_votes(
    backend: Backend, segments: Segments, vote: Probabilities, settings: Settings, threshold: float
) -> Findings:
    electrical = 1 - vote[:, 0]
    channels = range(segments.channel.max(initial=0) + 1)
    chosen = [(electrical > threshold) & (segments.channel == channel) for channel in channels]
    voters = [segments.regions.select(keep) for keep in chosen]
    voted, likely = backend.label(backend.rate(Regions.join(voters))).by_mask(backend)

    totals = np.zeros((len(likely), vote.shape[1]))
    for voter, keep in zip(voters, chosen, strict=True):
        segment, device = voter.overlaps(likely).T
        np.add.at(totals, device, vote[keep][segment])
    voted, likely = voted.regridded(segments.scan_shape), likely.regridded(segments.scan_shape)
    means = totals / totals.sum(axis=1, keepdims=True)
    order = np.argsort(means[:, 0], kind="stable")
    kinds = [settings.labels.names[1 + mean[1:].argmax()] for mean in means]
    devices = [
        make_device(number, kinds[i], 1 - means[i, 0], likely.boxes[i], likely.voxels[i], segments)
        for number, i in enumerate(order, 1)
    ]
    # A device's probability is above the threshold, and a near miss scores at most that.
    score = devices[0].probability if devices else threshold * float(electrical.max(initial=0))
    return Findings(devices, score, voted, likely, order.argsort() + 1, [])
