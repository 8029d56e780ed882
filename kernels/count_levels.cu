// Count the levels of the voxels in each segment.
//
// A block takes a stretch of runs, a warp to a run. The runs are grouped by segment, so most of a
// stretch belongs to the segment of its first run: that one is counted in shared memory and passed
// on once. The rest go straight to their counters. All additions are atomic.
#include "threads.cuh"
#include "search.cuh"

extern "C" __global__ void count_levels(
    const unsigned char* volume,  // flat
    const unsigned* start,        // [n_runs], flat indices
    const unsigned* length,       // [n_runs]
    const long long* first_run,   // [n_segments + 1]
    unsigned* counts,             // [n_segments, 256], starts at 0
    long long n_runs,
    long long n_segments,
    unsigned runs_per_warp)
{
    static_assert(BLOCK == 256, "a thread looks after one level");
    __shared__ unsigned own_counts[256];
    __shared__ unsigned favoured;
    const long long first = (long long)blockIdx.x * WARPS * runs_per_warp;
    const long long end = min(first + WARPS * runs_per_warp, n_runs);
    own_counts[threadIdx.x] = 0;
    if (threadIdx.x == 0) favoured = last_up_to(first_run, 0, n_segments, first);
    __syncthreads();

    unsigned segment = favoured;
    for (long long run = first + threadIdx.x / WARP; run < end; run += WARPS) {
        const unsigned char* voxels = volume + start[run];
        const unsigned n_voxels = length[run];
        while (first_run[segment + 1] <= run) ++segment;
        for (unsigned x = lane_number(); x < n_voxels; x += WARP) {
            if (segment == favoured) atomicAdd(&own_counts[voxels[x]], 1u);
            else atomicAdd(counts + 256ll * segment + voxels[x], 1u);
        }
    }
    __syncthreads();

    const unsigned count = own_counts[threadIdx.x];
    if (count) atomicAdd(counts + 256ll * favoured + threadIdx.x, count);
}
