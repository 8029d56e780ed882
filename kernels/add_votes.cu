// Give the voxels of one channel's electrical segments one more vote, up to 2.
// One warp per run, one launch per channel. A channel's runs do not overlap: no atomics.
#include "threads.cuh"

extern "C" __global__ void add_votes(
    const unsigned* start,   // [n_runs], flat indices
    const unsigned* length,  // [n_runs]
    unsigned char* rating,   // flat, updated in place
    long long n_runs)
{
    const long long run = warp_number();
    if (run >= n_runs) return;
    unsigned char* votes = rating + start[run];
    for (unsigned x = lane_number(); x < length[run]; x += WARP) votes[x] = min(votes[x] + 1, 2);
}
