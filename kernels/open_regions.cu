// Start the tables of the small regions, and write each one's number into its root run.
// One thread per region, which writes only its own entries.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void open_regions(
    const unsigned* start,        // [n_runs + 1]
    const unsigned* run_size,     // [n_runs]
    const unsigned* small_roots,  // [n_regions]
    unsigned* parent,             // [n_runs], flattened; updated in place
    unsigned* size,               // [n_regions], like the three below
    unsigned char* colour,
    unsigned* leader,
    unsigned* merged,
    long long n_regions)
{
    const long long region = thread_number();
    if (region >= n_regions) return;
    const unsigned run = small_roots[region];
    size[region] = run_size[run];
    colour[region] = run_colour(start, run);
    leader[region] = merged[region] = region;
    parent[run] = SMALL + region;
}
