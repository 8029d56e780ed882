import numpy as np
import pytest

import uxpr_gpu
from tests.voxels.definition import textured
from uxpr_gpu.backends.choose import choose, make_backend
from uxpr_gpu.backends.kernel_sources import OPTIONS, kernel_names, source
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.sieving import sieve_on
from uxpr_gpu.unpack import unpack

VOLUME, SCALES = textured((6, 12, 40), seed=5, n_values=30), [3, 40, 700]


@pytest.mark.parametrize("architecture", ["80", "90"])
@pytest.mark.parametrize("name", kernel_names())
def test_nvrtc_compiles(name, architecture, monkeypatch):
    from cupy.cuda import compiler

    # RawKernel would need a driver. This is the step that it takes, with the option that it adds.
    target = f"-arch=sm_{architecture}", "cubin"
    monkeypatch.setattr(compiler, "_get_arch_for_options_for_nvrtc", lambda _: target)
    options = (*OPTIONS, "-ftz=true")
    cubin, _ = compiler.compile_using_nvrtc(source(name), options, architecture, f"{name}.cu")
    assert cubin.startswith(b"\x7fELF")
    assert f".text.{name}\0".encode() in cubin


@pytest.mark.parametrize(
    "tuning", [{"batch_runs": 1}, {"batch_runs": 3000, "runs_per_thread": 3, "rounds_at_once": 1}]
)
def test_tuning_does_not_show(host_cupy, tuning):
    from uxpr_gpu.backends.cuda import CudaBackend

    outputs = sieve_on(CudaBackend(**tuning), VOLUME, SCALES, "M")
    np.testing.assert_array_equal([o.get() for o in outputs], uxpr_gpu.sieve(VOLUME, SCALES))


@pytest.mark.parametrize("free_memory_is_known", [True, False])
def test_levels_are_batched_to_fit_memory(host_cupy, monkeypatch, free_memory_is_known):
    backend, pool = make_backend("gpu"), host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    sieve_on(backend, VOLUME, SCALES, "M")
    pool.set_limit(pool.used + (pool.peak - pool.used) // 5)
    if not free_memory_is_known:  # As when another program takes it in the meantime.
        monkeypatch.setattr(pool, "get_limit", lambda: 0)
    outputs = sieve_on(backend, VOLUME, SCALES, "M")
    np.testing.assert_array_equal([o.get() for o in outputs], uxpr_gpu.sieve(VOLUME, SCALES))


def test_too_little_memory_for_one_level_is_an_error(host_cupy):
    pool = host_cupy.get_default_memory_pool()
    pool.set_limit(pool.used + 6 * VOLUME.size)
    with pytest.raises(MemoryError):
        sieve_on(make_backend("gpu"), VOLUME, SCALES, "M")


def test_the_scan_goes_up_once_and_only_runs_come_back(host_cupy):
    volume = np.zeros((20, 30, 200), np.uint8)
    volume[5:9, 5:9, 20:180] = 9
    backend = make_backend("gpu")
    levels = backend.upload(volume)
    (channel,) = unpack(backend, levels, 1.2, Unpacking(scales=(10, 5000)))
    assert backend.histograms(levels, channel)[0, 9] == 4 * 4 * 160
    assert host_cupy.tally["uploaded"] < 1.02 * volume.size
    assert host_cupy.tally["downloaded"] < 0.03 * volume.size


def test_launcher_checks_arguments_against_the_signature(host_cupy):
    from uxpr_gpu.backends.cuda.launcher import launch

    words = host_cupy.zeros(4, np.uint32)
    good = {"start": words, "length": words, "rating": host_cupy.zeros(4, np.uint8), "n_runs": 2}
    launch("add_votes", 64, **good)
    assert (host_cupy.tally["accessed"] > 0, host_cupy.tally["atomics"]) == (True, 0)
    for bad in (
        {"rating": words},
        {"start": words[::2]},
        {"start": np.zeros(4, np.uint32)},
        {"n_runs": 2.0},
        {"n_runs": 2**63},
    ):
        with pytest.raises((TypeError, OverflowError)):
            launch("add_votes", 64, **good | bad)


def test_auto_says_what_it_chose_and_gpu_insists(host_cupy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert str(choose("auto")) == "Using the GPU: 2 x Host harness, 16 GiB."
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert str(choose("auto")).startswith(
        "Using the CPU: CuPy has no usable GPU (cudaErrorNoDevice"
    )
    with pytest.raises(uxpr_gpu.SetupError, match="--device cpu"):
        choose("gpu")
