// List the roots of the regions that can flip. One thread per run.
// The list's order depends on the threads, but nothing that is made from it does.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void find_small(
    const unsigned* start,     // [n_runs + 1]
    const unsigned* run_size,  // [n_runs], 0 except at roots
    unsigned* small_roots,     // [n_runs], filled from the front
    unsigned* n_small,         // [1], starts at 0
    long long n_runs,
    unsigned largest,
    unsigned first_colour,
    unsigned alternates)
{
    const long long run = thread_number();
    if (run >= n_runs || run_size[run] == 0 || run_size[run] > largest) return;
    if (alternates || run_colour(start, run) == first_colour) small_roots[atomicAdd(n_small, 1u)] = run;
}
