from unittest.mock import Mock

import numpy as np
import pytest

import uxpr_gpu
from tests.volumes import textured
from uxpr_gpu.backends.choose import card_identifiers, choose, make_backend
from uxpr_gpu.backends.kernel_sources import OPTIONS, kernel_names, source
from uxpr_gpu.backends.plan import make_plan
from uxpr_gpu.config import load_config
from uxpr_gpu.errors import BackendFault
from uxpr_gpu.pipeline import find_segments
from uxpr_gpu.unpack.sieve import sieve_on
from uxpr_gpu.unpack.working_grid import WorkingScan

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
    "tuning",
    [{"batch_runs": 1}, {"batch_runs": 3000, "runs_per_thread": 3, "rounds_at_once": 1}],
)
def test_tuning_does_not_show(cupy, tuning):
    from uxpr_gpu.backends.cuda import CudaBackend

    outputs = sieve_on(CudaBackend(**tuning), VOLUME, SCALES, "M")
    np.testing.assert_array_equal([o.get() for o in outputs], uxpr_gpu.sieve(VOLUME, SCALES))


@pytest.mark.parametrize("free_memory_is_known", [True, False])
def test_levels_are_batched_to_fit_memory(host_cupy, monkeypatch, free_memory_is_known):
    backend, pool = make_backend("gpu"), host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    sieve_on(backend, VOLUME, SCALES, "M")
    pool.set_limit(pool.used_bytes() + (pool.peak_used - pool.used_bytes()) // 5)
    pool.free_all_blocks()
    if not free_memory_is_known:  # As when another program takes it in the meantime.
        monkeypatch.setattr(pool, "get_limit", lambda: 0)
    outputs = sieve_on(backend, VOLUME, SCALES, "M")
    np.testing.assert_array_equal([o.get() for o in outputs], uxpr_gpu.sieve(VOLUME, SCALES))


def test_too_little_memory_for_one_level_is_an_error(host_cupy):
    pool = host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 6 * VOLUME.size)
    with pytest.raises(MemoryError):
        sieve_on(make_backend("gpu"), VOLUME, SCALES, "M")


def test_the_scan_goes_up_once_and_little_comes_back_after_few_waits(host_cupy):
    volume = np.zeros((40, 60, 200), np.uint8)
    volume[5:15, 5:15, 20:60], volume[8:12, 8:12, 30:50], volume[9, 9, 40] = 90, 200, 0
    settings = load_config("default").settings
    segments = find_segments(
        make_backend("gpu"), WorkingScan(volume, volume.shape, np.diag([2, 2, 2, 1])), settings
    )
    assert segments.voxels.tolist() == [4 * 4 * 20, 10 * 10 * 40]
    projections = 4 * sum(each.size for each in segments.projections)
    assert host_cupy.tally["uploaded"] < 1.02 * volume.size
    assert host_cupy.tally["downloaded"] < projections + 0.03 * volume.size
    assert host_cupy.tally["waits"] <= 12


def test_ever_larger_bags_do_not_pile_up_in_the_pool(host_cupy):
    """Each round asks for what the sieve of a 512 cubed bag does, with more runs than ever."""
    from uxpr_gpu.backends.cuda import memory

    pool, held = host_cupy.get_default_memory_pool(), []
    for n_runs in np.linspace(2e7, 2**27 - 2, 200).astype(int).tolist():
        memory.trim_pool()
        arrays = [memory.allocate(size) for size in (240 * 10**6, *[4 * n_runs] * 5, n_runs)]
        held.append(pool.total_bytes())
        del arrays
    pool.free_all_blocks()
    assert max(held) <= 8e9
    assert np.count_nonzero(np.diff(held)) < 10


def test_another_librarys_allocator_changes_nothing(host_cupy):
    """Importing cuML installs one."""

    def foreign(_size):
        raise AssertionError("It was used.")

    host_cupy.cuda.set_allocator(foreign)
    try:
        backend = make_backend("gpu")
        backend.label(backend.channels(backend.upload(VOLUME), make_plan(SCALES, "M", VOLUME.size)))
    finally:
        host_cupy.cuda.set_allocator(host_cupy.get_default_memory_pool().malloc)
    assert backend.held_bytes() > VOLUME.size


def test_a_scan_is_uploaded_from_pinned_memory_while_the_card_is_taken(host_cupy):
    from uxpr_gpu.batch.card import Card

    card = Card(0)
    levels = card.pinned(VOLUME.shape, np.uint8)
    levels[...] = VOLUME
    host_cupy.tally.clear()
    with card.lock:
        np.testing.assert_array_equal(
            card.upload(WorkingScan(levels, (), None)).levels.get(), VOLUME
        )
    assert (host_cupy.tally["uploaded"], host_cupy.tally["staged"]) == (VOLUME.size, 0)


def test_cards_are_told_apart_although_their_uuids_are_cut(host_cupy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,4")
    uuids = {host_cupy.cuda.runtime.getDeviceProperties(card)["uuid"] for card in (0, 1)}
    first, second = card_identifiers()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4")
    assert (len(uuids), first != second, card_identifiers()) == (1, True, [second])


def test_xgboost_is_sent_to_the_current_card(host_cupy, monkeypatch):
    import xgboost

    from uxpr_gpu.predict.boosting import Boosted
    from uxpr_gpu.settings import Boosting

    booster, asked = Boosted.fit(np.eye(2), np.arange(2), Boosting(rounds=1), 0, gpu=False), []
    booster.move(gpu=False)
    monkeypatch.setattr(xgboost.Booster, "set_param", lambda _, values: asked.append(values))
    with host_cupy.cuda.Device(1):
        booster.move(gpu=True)
    assert asked == [{"device": "cuda:1"}]


def test_launcher_checks_arguments_against_the_signature(host_cupy):
    from uxpr_gpu.backends.cuda.launcher import launch

    words = host_cupy.zeros(4, np.uint32)
    good = {"parent": words, "n_runs": 2}
    launch("flatten_forest", 64, **good)
    assert (host_cupy.tally["accessed"] > 0, host_cupy.tally["atomics"]) == (True, 0)
    for bad in (
        {"parent": host_cupy.zeros(4, np.uint8)},
        {"parent": words[::2]},
        {"parent": np.zeros(4, np.uint32)},
        {"n_runs": 2.0},
        {"n_runs": 2**63},
    ):
        with pytest.raises((TypeError, OverflowError)):
            launch("flatten_forest", 64, **good | bad)


@pytest.mark.parametrize("error", [RuntimeError(), RuntimeError("no NVRTC\nSet CUDA_PATH.")])
def test_an_unusable_card_leads_to_the_cpu_with_the_whole_cause(host_cupy, monkeypatch, error):
    monkeypatch.setattr(host_cupy, "ones", Mock(side_effect=error))
    choice = choose("auto")
    assert (choice.cards, (str(error) or "RuntimeError") in choice.reason) == (0, True)


def test_a_full_card_leads_to_the_cpu(host_cupy):
    pool = host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + 1024)
    assert "Out of memory" in choose("auto").reason


@pytest.mark.parametrize("device", ["auto", "gpu"])
@pytest.mark.parametrize("wrong", ["no C++", "stop - opened + 1"])
def test_a_fault_of_our_own_never_leads_to_the_cpu(host_cupy, monkeypatch, device, wrong):
    from uxpr_gpu.backends.cuda import launcher

    monkeypatch.setattr(
        launcher,
        "_kernel",
        lambda name: host_cupy.RawKernel(source(name).replace("stop - opened", wrong), name),
    )
    with pytest.raises(BackendFault) as fault:
        choose(device)
    assert fault.value.__cause__


def test_auto_says_what_it_chose_and_gpu_insists(host_cupy, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert str(choose("auto")) == "Using the GPU: 2 x Host harness, 16 GiB."
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert str(choose("auto")).startswith(
        "Using the CPU: CuPy has no usable GPU (cudaErrorNoDevice"
    )
    with pytest.raises(uxpr_gpu.SetupError, match="--device cpu"):
        choose("gpu")
