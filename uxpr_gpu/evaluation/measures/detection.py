"""Score what users ask of a bag: is there a device, how many, and where?"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from uxpr_gpu.evaluation.cases import Case
from uxpr_gpu.evaluation.measures.curve import Curve
from uxpr_gpu.evaluation.measures.intervals import Measure, area_under_roc, rate, share

_FALSE_PER_BAG, _IOUS = (0.1, 0.25, 0.5), (0.25, 0.5)


def measures(cases: Sequence[Case]) -> dict[str, Measure]:
    electrical = np.array([case.electrical for case in cases])
    reported = np.array([case.reported for case in cases])
    each, found = np.ones(len(cases), int), {}
    if cases[0].truth:
        curves = {least: Curve(cases, least) for least in _IOUS}
        devices, missed = curves[_IOUS[0]].devices, np.array([len(case.missed) for case in cases])
        of_devices = partial(share, n_bags=len(cases), total=int(devices.sum()))
        false = np.array([case.false_detections for case in cases])
        found["devices_found"] = rate(devices - missed, devices)
        found["false_per_bag"] = rate(false, each, is_share=False)
        found["count_exact"] = rate(reported == devices, each)
        for least, curve in curves.items():
            found[f"average_precision_{least}"] = of_devices(curve.average_precision)
        for most in _FALSE_PER_BAG:
            found[f"found_at_{most}_false"] = of_devices(partial(curves[_IOUS[0]].found_at, most))
    found["bag_sensitivity"] = rate(electrical & (reported > 0), electrical)
    found["bag_specificity"] = rate(~electrical & (reported == 0), ~electrical)
    found["bag_auroc"] = area_under_roc(electrical, np.array([case.score for case in cases]))
    return found
