// Find which values occur, the highest of each row, and how often each threshold cuts the rows, so
// that the runs of every level are counted before any is listed.
//
// Neighbours of values a < b are cut by the thresholds a + 1 to b. That is noted as +1 at a and -1
// at b, modulo 2^32: the sum of steps[0] to steps[t - 1] counts the cuts at threshold t.
// A warp takes a row at a time. A block adds up in shared memory, and passes on its totals once.
#include "threads.cuh"

extern "C" __global__ void survey_levels(
    const unsigned char* volume,  // [n_rows, nx]
    unsigned char* present,       // [256], starts at 0
    unsigned char* row_max,       // [n_rows]
    unsigned* steps,              // [256], starts at 0
    long long n_rows,
    unsigned nx)
{
    static_assert(BLOCK == 256, "a thread looks after one value");
    __shared__ unsigned own_steps[256];
    __shared__ unsigned char seen[256];
    own_steps[threadIdx.x] = 0;
    seen[threadIdx.x] = 0;
    __syncthreads();

    for (long long row = warp_number(); row < n_rows; row += (long long)gridDim.x * WARPS) {
        const unsigned char* voxels = volume + row * nx;
        unsigned highest = 0;
        for (unsigned x = lane_number(); x < nx; x += WARP) {
            const unsigned here = voxels[x], before = voxels[x ? x - 1 : 0];
            raise_flag(&seen[here]);
            highest = max(highest, here);
            if (here == before) continue;
            atomicAdd(&own_steps[min(here, before)], 1u);
            atomicSub(&own_steps[max(here, before)], 1u);
        }
        for (unsigned partner = WARP / 2; partner; partner /= 2)
            highest = max(highest, __shfl_xor_sync(WHOLE_WARP, highest, partner));
        if (lane_number() == 0) row_max[row] = highest;
    }
    __syncthreads();

    if (seen[threadIdx.x]) raise_flag(present + threadIdx.x);
    if (own_steps[threadIdx.x]) atomicAdd(steps + threadIdx.x, own_steps[threadIdx.x]);
}
