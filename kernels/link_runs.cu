// Propagate labels: unite each run with those of its colour that it touches in the row above and
// in the slice behind. One thread per run; forest.cuh says why their races are harmless.
#include "threads.cuh"
#include "forest.cuh"
#include "runs.cuh"

extern "C" __global__ void link_runs(
    const unsigned* first_run,  // [n_rows * n_levels + 1]
    const unsigned* start,      // [n_runs + 1]
    const unsigned* line,       // [n_runs]
    unsigned* parent,           // [n_runs], updated in place
    long long n_runs,
    unsigned ny,
    unsigned nx,
    unsigned n_levels)
{
    if (thread_number() >= n_runs) return;
    const unsigned run = thread_number(), own_line = line[run], row = own_line / n_levels;
    const unsigned x = run_x(start, run), stop = run_stop(start, run, nx);
    const unsigned colour = run_colour(start, run);
    const auto join = [&](unsigned other) { unite(parent, run, other); };

    // The slice behind goes first: it is mostly finished, so its runs lead straight to their roots.
    if (row >= ny) each_overlap(first_run, start, own_line - ny * n_levels, x, stop, colour, join);
    if (row % ny) each_overlap(first_run, start, own_line - n_levels, x, stop, colour, join);
}
