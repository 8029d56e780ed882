// Count the runs of every line (see runs.cuh), reading each row once for all levels.
//
// One warp per row. Neighbours of ranks a < b are cut by the levels a to b - 1. That is noted as +1
// at a and -1 at b in the warp's own shared table, whose prefix sums then count the cuts.
#include "threads.cuh"

extern "C" __global__ void count_runs(
    const unsigned char* volume,      // [n_rows, nx]
    const unsigned char* last_level,  // [n_rows]: above it, a row is background
    const unsigned char* rank,        // [256]: how many of the batch's levels are at most a value
    unsigned* counts,                 // [n_rows, n_levels], starts at 0
    long long n_rows,
    unsigned nx,
    unsigned n_levels)
{
    __shared__ unsigned tables[WARPS][256];
    unsigned (&steps)[256] = tables[threadIdx.x / WARP];
    const long long row = warp_number();
    const unsigned lane = lane_number();
    if (row >= n_rows) return;
    const unsigned n_lines = rank[last_level[row]];
    if (!n_lines) return;

    for (unsigned level = lane; level <= n_lines; level += WARP) steps[level] = 0;
    __syncwarp();
    const unsigned char* voxels = volume + row * nx;
    for (unsigned x = lane + 1; x < nx; x += WARP) {
        const unsigned here = rank[voxels[x]], before = rank[voxels[x - 1]];
        if (here == before) continue;
        atomicAdd(&steps[min(here, before)], 1u);
        atomicSub(&steps[max(here, before)], 1u);
    }
    __syncwarp();

    unsigned carried = 1;  // An uncut line is one run.
    for (unsigned first = 0; first < n_lines; first += WARP) {
        const unsigned level = first + lane;
        unsigned sum = level < n_lines ? steps[level] : 0;
        for (unsigned reach = 1; reach < WARP; reach *= 2) {
            const unsigned earlier = __shfl_up_sync(WHOLE_WARP, sum, reach);
            if (lane >= reach) sum += earlier;
        }
        if (level < n_lines) counts[row * n_levels + level] = carried + sum;
        carried += __shfl_sync(WHOLE_WARP, sum, WARP - 1);
    }
}
