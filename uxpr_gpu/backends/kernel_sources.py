"""The kernels' text and signatures. Nothing here needs CuPy."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from uxpr_gpu.system.files import shipped

#: A multiplication and an addition are fused only where a kernel says so, as on the CPU.
OPTIONS = ("--std=c++17", "--fmad=false")

_TYPES = {
    "float": np.float32,
    "unsigned short": np.uint16,
    "unsigned char": np.uint8,
    "int": np.int32,
    "unsigned": np.uint32,
    "long long": np.int64,
    "unsigned long long": np.uint64,
}


class Parameter(NamedTuple):
    name: str
    dtype: np.dtype
    is_array: bool


def kernel_names() -> list[str]:
    return sorted(path.stem for path in shipped("kernels").glob("*.cu"))


@cache
def source(name: str) -> str:
    """A kernel with its headers pasted in, so that CuPy's cache notices when one changes."""
    folder = shipped("kernels")
    text = (folder / f"{name}.cu").read_text("utf-8")
    return re.sub(r'#include "(.+)"', lambda line: (folder / line[1]).read_text("utf-8"), text)


@cache
def signature(name: str) -> tuple[Parameter, ...]:
    text = re.sub(r"//.*", "", source(name))
    declarations = text.partition(f"__global__ void {name}(")[2].partition(")")[0]
    parameters = []
    for declaration in declarations.split(","):
        *kind, parameter = declaration.replace("*", " ").split()
        dtype = np.dtype(_TYPES[" ".join(word for word in kind if word != "const")])
        parameters.append(Parameter(parameter, dtype, "*" in declaration))
    return tuple(parameters)
