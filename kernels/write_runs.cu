// List the runs of every line (see runs.cuh), each as a set of its own.
//
// One warp per row, 32 voxels at a time. For each level that cuts those voxels, a ballot tells each
// lane where its run goes. Lane 0 keeps the next free place of every level. No place is written twice.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void write_runs(
    const unsigned char* volume,      // [n_rows, nx]
    const unsigned char* last_level,  // [n_rows]: above it, a row is background
    const unsigned char* rank,        // [256]: how many of the batch's levels are at most a value
    const unsigned* first_run,        // [n_rows * n_levels + 1]
    unsigned* start,                  // [n_runs + 1]
    unsigned* line,                   // [n_runs]
    unsigned* parent,                 // [n_runs]
    long long n_runs,
    long long n_rows,
    unsigned nx,
    unsigned n_levels)
{
    __shared__ unsigned tables[WARPS][256];
    unsigned (&next_run)[256] = tables[threadIdx.x / WARP];
    const long long row = warp_number();
    const unsigned lane = lane_number();
    if (row >= n_rows) return;
    const unsigned char* voxels = volume + row * nx;
    const unsigned first_line = row * n_levels;
    const auto write = [&](unsigned run, unsigned x, unsigned level, bool bright) {
        start[run] = 2 * x + bright;
        line[run] = first_line + level;
        parent[run] = run;
    };

    if (thread_number() == 0) write(BACKGROUND, 0, 0, false), start[n_runs] = 0;
    const unsigned n_lines = rank[last_level[row]];
    if (!n_lines) return;
    for (unsigned level = lane; level < n_lines; level += WARP) {
        const unsigned run = first_run[first_line + level];
        write(run, 0, level, rank[voxels[0]] > level);
        next_run[level] = run + 1;
    }
    __syncwarp();

    for (unsigned first = 1; first < nx; first += WARP) {
        const unsigned x = first + lane;
        const unsigned here = rank[voxels[min(x, nx - 1)]], before = rank[voxels[min(x, nx) - 1]];
        const unsigned low = min(here, before), high = max(here, before);
        if (!__ballot_sync(WHOLE_WARP, low != high)) continue;
        unsigned lowest = low, highest = high;
        for (unsigned partner = WARP / 2; partner; partner /= 2) {
            lowest = min(lowest, __shfl_xor_sync(WHOLE_WARP, lowest, partner));
            highest = max(highest, __shfl_xor_sync(WHOLE_WARP, highest, partner));
        }
        for (unsigned level = lowest; level < highest; ++level) {
            const bool cut = low <= level && level < high;
            const unsigned cuts = __ballot_sync(WHOLE_WARP, cut);
            unsigned run = 0;
            if (lane == 0) {
                run = next_run[level];
                next_run[level] = run + __popc(cuts);
            }
            run = __shfl_sync(WHOLE_WARP, run, 0) + __popc(cuts & ((1u << lane) - 1));
            if (cut) write(run, x, level, here > level);
        }
    }
}
