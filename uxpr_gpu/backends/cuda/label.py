"""Label masks straight from their bits, all in one batch."""

import cupy
import numpy as np

from uxpr_gpu.backends.base import Labels, Masks
from uxpr_gpu.backends.cuda.launcher import launch
from uxpr_gpu.backends.cuda.memory import check_runs


def label_masks(masks: Masks) -> Labels:
    n_masks, nz, ny, row_words = masks.words.shape
    n_rows, n_lines = nz * ny, n_masks * nz * ny
    given = {"words": masks.words, "row_words": row_words, "ny": ny, "nx": masks.shape[2]}
    given |= {"n_rows": n_rows, "n_lines": n_lines}

    counts = cupy.zeros(n_lines + 1, np.uint32)
    launch("count_mask_runs", n_lines, counts=counts[1:], **given)
    first_run = cupy.cumsum(counts, dtype=np.int64)
    mask_runs = first_run[::n_rows].get()  # Waits for the device.
    n_runs = check_runs(int(mask_runs[-1]))

    start, length, parent = (cupy.empty(n_runs, np.uint32) for _ in range(3))
    given |= {"first_run": first_run, "start": start, "length": length, "parent": parent}
    launch("write_mask_runs", n_lines, **given)
    launch("link_mask_runs", n_lines, **given)
    launch("flatten_forest", n_runs, parent=parent, n_runs=n_runs)

    # A root is its region's first run, so a stable sort gives the order of `Regions`.
    order = cupy.argsort(parent)  # Waits for the device.
    opens = cupy.ones(n_runs + 1, np.bool_)
    opens[:-1] = parent[order] == order
    first_run = cupy.flatnonzero(opens)  # Waits for the device.
    return Labels(masks.shape, start[order], length[order], first_run, mask_runs)
