"""The host harness must fail what a GPU would get wrong, or its passes mean nothing."""

import numpy as np
import pytest

from uxpr_gpu.backends.kernel_sources import source
from uxpr_gpu.unpack.sieve import sieve_on


def run(cupy, body, blocks=4, size=256):
    code = f'extern "C" __global__ void trial(unsigned* a) {{ unsigned t = threadIdx.x; {body} }}'
    array = cupy.zeros(size, np.uint32)
    cupy.RawKernel(code, "trial")((blocks,), (64,), (array,))
    return array.get()


def test_barriers_warps_and_atomics_work(host_cupy):
    body = """
        __shared__ unsigned s[64];
        s[t] = t;
        __syncthreads();
        atomicAdd(a + t, s[63 - t]);
        unsigned odd = __ballot_sync(~0u, t & 1), below = __shfl_up_sync(~0u, t, 2);
        if (blockIdx.x == 0) a[64 + t] = odd, a[128 + t] = below;
    """
    sums, odd, below, _ = run(host_cupy, body).reshape(4, 64)
    t = np.arange(64)
    np.testing.assert_array_equal(sums, 4 * (63 - t))
    assert set(odd) == {0xAAAAAAAA}
    np.testing.assert_array_equal(below, np.where(t % 32 < 2, t, t - 2))


def test_threads_and_blocks_run_in_shuffled_order(host_cupy):
    body = "a[1 + atomicAdd(a, 1u)] = 64 * blockIdx.x + t;"
    first, second = (run(host_cupy, body, size=257)[1:].tolist() for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(256))
    assert sorted(first) != first != second


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("if (t == 0) a[0] += 1;", "race on element 0"),
        ("if (blockIdx.x == 0) a[t] = a[t + 1];", "race"),
        ("__shared__ unsigned s[64]; s[t] = 0; __syncwarp(); atomicAdd(a, s[63 - t]);", "shared"),
        ("__shared__ unsigned s[64]; atomicAdd(&s[t], 1u);", "before it is written"),
        ("a[64 * blockIdx.x + t + 1] = 1;", "out of bounds: write"),
        ("atomicAdd(a, *(a - 1 + t * 0));", "out of bounds: read"),
        ("__shared__ unsigned s[63]; s[t] = 1; atomicAdd(a, s[t]);", "out of bounds"),
        ("if (t < 32) __syncthreads();", "never reach"),
        ("if (t != 5) __ballot_sync(~0u, 1);", "never reach"),
        ("atomicAdd((unsigned*)((char*)a + 1), t);", "misaligned"),
    ],
)
def test_planted_faults_are_caught(host_cupy, body, fault):
    with pytest.raises(host_cupy.KernelFault, match=fault):
        run(host_cupy, body)


@pytest.mark.parametrize(
    ("kernel", "right", "wrong", "fault"),
    [
        ("link_runs", "atomicCAS(forest + a, a, above_b)", "(forest[a] = above_b, a)", "race"),
        ("count_runs", "__syncwarp();", "", "shared"),
        ("link_runs", "thread_number() >= n_runs", "thread_number() > n_runs", "out of bounds"),
    ],
)
def test_faults_planted_in_our_own_kernels_are_caught(
    host_cupy, monkeypatch, kernel, right, wrong, fault
):
    from uxpr_gpu.backends.cuda import CudaBackend, launcher

    assert right in source(kernel)
    broken, sound = (
        host_cupy.RawKernel(source(kernel).replace(right, wrong), kernel),
        launcher._kernel,
    )
    monkeypatch.setattr(launcher, "_kernel", lambda name: broken if name == kernel else sound(name))
    volume = host_cupy.asarray(np.random.default_rng(0).integers(0, 2, (3, 5, 40), np.uint8))
    with pytest.raises(host_cupy.KernelFault, match=fault):
        sieve_on(CudaBackend(), volume, [3], "M")


def test_arrays_refuse_what_cupy_refuses(host_cupy):
    device, host = host_cupy.zeros(3, np.uint8), np.zeros(3, np.uint8)
    refused = [
        lambda: np.asarray(device),
        lambda: np.array([device]),
        lambda: device + host,
        lambda: host + device,
        lambda: host[device],
        lambda: device.__setitem__(..., host),
        lambda: host.__setitem__(..., device),
        lambda: host_cupy.flatnonzero(host),
    ]
    for attempt in refused:
        with pytest.raises(TypeError):
            attempt()


def test_a_bare_int_for_a_narrow_scalar_is_caught(host_cupy):
    kernel = host_cupy.RawKernel('extern "C" __global__ void trial(unsigned) {}', "trial")
    with pytest.raises(host_cupy.KernelFault, match="widths"):
        kernel((1,), (32,), (5,))


def test_the_pool_keeps_the_blocks_that_it_has_outgrown(host_cupy):
    pool = host_cupy.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    for size in (2**20, 2**21, 2**19, 2**22):
        pool.malloc(size)
    assert pool.total_bytes() - before == 2**20 + 2**21 + 2**22
    pool.free_all_blocks()
    assert pool.total_bytes() == before


def test_copies_that_do_not_block_arrive_only_after_a_wait(host_cupy):
    from uxpr_gpu.backends.cuda.memory import pinned

    with host_cupy.cuda.Stream(non_blocking=True) as stream:
        uploaded = host_cupy.asarray(np.ones(3, np.uint8))
    assert uploaded.get().tolist() != [1, 1, 1]
    stream.synchronize()
    downloaded = uploaded.get(out=pinned((3,), np.uint8), blocking=False)
    assert downloaded.tolist() != [1, 1, 1]
    host_cupy.cuda.get_current_stream().synchronize()
    assert downloaded.tolist() == [1, 1, 1]
