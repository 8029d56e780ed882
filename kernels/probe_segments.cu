// Sample each segment at up to BLOCK voxels, and look around from each. backends/base.py says what
// is counted. One block per segment, one thread per sample. They count what they find in shared
// memory, by atomics. The samples stay there too, and a thread for each moment then adds them up.
#include "threads.cuh"
#include "search.cuh"

constexpr unsigned REACHES = 3, DIRECTIONS = 12, BINS = 32, MOMENTS = 10;

extern "C" __global__ void probe_segments(
    const unsigned char* volume,  // flat
    const unsigned* start,        // [n_runs], flat indices
    const long long* before,      // [n_runs + 1]: the voxels of all earlier runs
    const long long* first_run,   // [n_segments + 1]
    const int* steps,             // [REACHES, DIRECTIONS, 3], as z, y, x
    unsigned long long* moments,  // [n_segments, 2, MOMENTS]
    unsigned* around,             // [n_segments, REACHES, BINS + 1]
    unsigned nz,
    unsigned ny,
    unsigned nx)
{
    __shared__ unsigned sampled[BLOCK][5];  // 1, z, y, x and a weight
    __shared__ unsigned own_around[REACHES * (BINS + 1)];
    __shared__ int own_steps[REACHES * DIRECTIONS * 3];
    if (threadIdx.x < REACHES * (BINS + 1)) own_around[threadIdx.x] = 0;
    if (threadIdx.x < REACHES * DIRECTIONS * 3) own_steps[threadIdx.x] = steps[threadIdx.x];
    __syncthreads();

    const long long segment = blockIdx.x, first = first_run[segment], end = first_run[segment + 1];
    const long long voxels = before[end] - before[first], samples = min(voxels, (long long)BLOCK);
    if (threadIdx.x < samples) {
        const long long jitter = (threadIdx.x * 2654435761u >> 16) * voxels >> 16;
        const long long nth = before[first] + (threadIdx.x * voxels + jitter) / samples;
        const long long run = last_up_to(before, first, end, nth);
        const unsigned at = start[run] + (nth - before[run]);
        const unsigned x = at % nx, y = at / nx % ny, z = at / nx / ny, level = volume[at];
        unsigned (&own)[5] = sampled[threadIdx.x];
        own[0] = 1, own[1] = z, own[2] = y, own[3] = x;
        own[4] = 1 + (level * level * level * level >> 24);

        for (unsigned k = 0; k < REACHES * DIRECTIONS; ++k) {
            // A step out of the volume at its low end wraps around to a large number.
            const unsigned zz = z + own_steps[3 * k], yy = y + own_steps[3 * k + 1], xx = x + own_steps[3 * k + 2];
            unsigned* counts = own_around + k / DIRECTIONS * (BINS + 1);
            if (zz >= nz || yy >= ny || xx >= nx) {
                atomicAdd(counts, 1u);
                continue;
            }
            const unsigned there = (zz * ny + yy) * nx + xx, seen = volume[there];
            const long long near = last_up_to(start, first, end, there);
            if (there - start[near] < before[near + 1] - before[near])
                atomicAdd(counts + BINS, max(seen, level) - min(seen, level));
            else
                atomicAdd(counts + seen / 8, 1u);
        }
    }
    __syncthreads();

    if (threadIdx.x < REACHES * (BINS + 1))
        around[segment * REACHES * (BINS + 1) + threadIdx.x] = own_around[threadIdx.x];
    if (threadIdx.x >= 2 * MOMENTS) return;
    // Term k is the product of two of a sample's entries, whose numbers are digit k of these.
    const unsigned k = threadIdx.x % MOMENTS, a = 0x2113213210ull >> 4 * k & 3, b = 0x3323210000ull >> 4 * k & 3;
    const unsigned weight = threadIdx.x < MOMENTS ? 0 : 4;
    unsigned long long sum = 0;
    for (unsigned i = 0; i < samples; ++i) sum += 1ull * sampled[i][a] * sampled[i][b] * sampled[i][weight];
    moments[segment * 2 * MOMENTS + threadIdx.x] = sum;
}
