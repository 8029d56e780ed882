// Sample each segment at up to BLOCK voxels, and look around from each. backends/base.py says what
// is counted. One block per segment, one thread per sample; they add up in shared memory, by atomics.
#include "threads.cuh"

typedef unsigned long long Sum;
constexpr unsigned REACHES = 3, DIRECTIONS = 12, BINS = 32, MOMENTS = 10;

// The last of the runs first to end - 1 whose entry is at most `value`, or else the first.
template <typename T>
__device__ inline long long last_up_to(const T* entries, long long first, long long end, long long value) {
    for (long long count = end - first; count > 1; count -= count / 2)
        if (entries[first + count / 2] <= value) first += count / 2;
    return first;
}

extern "C" __global__ void probe_segments(
    const unsigned char* volume,  // flat
    const unsigned* start,        // [n_runs], flat indices
    const long long* before,      // [n_runs + 1]: the voxels of all earlier runs
    const long long* first_run,   // [n_segments + 1]
    const long long* steps,       // [REACHES, DIRECTIONS, 3], as z, y, x
    unsigned long long* moments,  // [n_segments, 2, MOMENTS]
    unsigned* around,             // [n_segments, REACHES, BINS + 1]
    long long nz,
    long long ny,
    long long nx)
{
    __shared__ Sum own_moments[2 * MOMENTS];
    __shared__ unsigned own_around[REACHES * (BINS + 1)];
    if (threadIdx.x < 2 * MOMENTS) own_moments[threadIdx.x] = 0;
    if (threadIdx.x < REACHES * (BINS + 1)) own_around[threadIdx.x] = 0;
    __syncthreads();

    const long long segment = blockIdx.x, first = first_run[segment], end = first_run[segment + 1];
    const long long voxels = before[end] - before[first], samples = min(voxels, (long long)BLOCK);
    if (threadIdx.x < samples) {
        const long long jitter = (threadIdx.x * 2654435761u >> 16) * voxels >> 16;
        const long long nth = before[first] + (threadIdx.x * voxels + jitter) / samples;
        const long long run = last_up_to(before, first, end, nth), at = start[run] + nth - before[run];
        const long long x = at % nx, y = at / nx % ny, z = at / nx / ny, level = volume[at];

        const long long terms[MOMENTS] = {1, z, y, x, z * z, y * y, x * x, z * y, z * x, y * x};
        const long long weight = 1 + (level * level * level * level >> 24);
        for (unsigned k = 0; k < MOMENTS; ++k) {
            atomicAdd(own_moments + k, (Sum)terms[k]);
            atomicAdd(own_moments + MOMENTS + k, (Sum)(weight * terms[k]));
        }
        for (unsigned k = 0; k < REACHES * DIRECTIONS; ++k) {
            const long long zz = z + steps[3 * k], yy = y + steps[3 * k + 1], xx = x + steps[3 * k + 2];
            unsigned* counts = own_around + k / DIRECTIONS * (BINS + 1);
            if (zz < 0 || zz >= nz || yy < 0 || yy >= ny || xx < 0 || xx >= nx) {
                atomicAdd(counts, 1u);
                continue;
            }
            const long long there = (zz * ny + yy) * nx + xx, seen = volume[there];
            const long long near = last_up_to(start, first, end, there), along = there - start[near];
            if (along >= 0 && along < before[near + 1] - before[near])
                atomicAdd(counts + BINS, (unsigned)(max(seen, level) - min(seen, level)));
            else
                atomicAdd(counts + seen / 8, 1u);
        }
    }
    __syncthreads();

    if (threadIdx.x < 2 * MOMENTS) moments[segment * 2 * MOMENTS + threadIdx.x] = own_moments[threadIdx.x];
    if (threadIdx.x < REACHES * (BINS + 1))
        around[segment * REACHES * (BINS + 1) + threadIdx.x] = own_around[threadIdx.x];
}
