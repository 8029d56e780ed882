import cupy
from scipy import ndimage


def label(mask):
    labels, count = ndimage.label(mask.get())
    return cupy.asarray(labels), count
