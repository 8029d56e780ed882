// Write out chosen runs of a single level as their flat start, length and root.
// One thread per chosen run, which writes only its own entries.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void describe_runs(
    const unsigned* start,    // [n_runs + 1]
    const unsigned* line,     // [n_runs]
    const unsigned* root,     // [n_runs]
    const long long* chosen,  // [n_chosen]
    unsigned* table,          // [3, n_chosen]
    long long n_chosen,
    unsigned nx)
{
    const long long i = thread_number();
    if (i >= n_chosen) return;
    const unsigned run = chosen[i], x = run_x(start, run);
    table[i] = line[run] * nx + x;
    table[n_chosen + i] = run_stop(start, run, nx) - x;
    table[2 * n_chosen + i] = root[run];
}
