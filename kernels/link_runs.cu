// Propagate labels: unite each run with those of its colour that it touches in the row above and
// in the slice behind, and with the background on any side. Also flag the runs that find_contacts
// must look around from. One thread per run; forest.cuh says why their races are harmless.
#include "threads.cuh"
#include "forest.cuh"
#include "runs.cuh"

extern "C" __global__ void link_runs(
    const unsigned* first_run,  // [n_rows * n_levels + 1]
    const unsigned* start,      // [n_runs + 1]
    const unsigned* line,       // [n_runs]
    unsigned* parent,           // [n_runs], updated in place
    unsigned char* aligned,     // [n_runs], starts at 0
    long long n_runs,
    long long n_rows,
    unsigned ny,
    unsigned nx,
    unsigned n_levels)
{
    if (thread_number() >= n_runs || thread_number() == BACKGROUND) return;
    const unsigned run = thread_number(), own_line = line[run], row = own_line / n_levels;
    const unsigned x = run_x(start, run), stop = run_stop(start, run, nx);
    const unsigned colour = run_colour(start, run);

    const auto meet_background = [&]() {
        if (!colour) unite(parent, run, BACKGROUND);
        else if (stop - x == nx) aligned[run] = 1;
    };
    const auto look_back = [&](unsigned other_line) {
        const unsigned first = first_run[other_line], end = first_run[other_line + 1];
        if (first == end) return meet_background();
        unsigned other = run_at(start, first, end, x);
        if (run_colour(start, other) != colour) {
            if (run_x(start, other) == x && run_stop(start, other, nx) == stop) aligned[run] = 1;
            ++other;
        }
        for (; other < end && run_x(start, other) < stop; other += 2) unite(parent, run, other);
    };
    const auto look_ahead = [&](unsigned other_line) {
        if (first_run[other_line] == first_run[other_line + 1]) meet_background();
    };

    // The slice behind goes first: it is mostly finished, so its runs lead straight to their roots.
    if (row >= ny) look_back(own_line - ny * n_levels);
    if (row % ny) look_back(own_line - n_levels);
    if (colour && stop - x < nx) return;
    if (row % ny + 1 < ny) look_ahead(own_line + n_levels);
    if (n_rows - row > ny) look_ahead(own_line + ny * n_levels);
}
