// List the pairs of small regions that touch, and flag those that touch a large one.
//
// One thread per run. The smaller region of a pair reports it, unless that was its last report.
// Repeats do no harm. All pairs are counted, so that the caller can try again with more room.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void find_contacts(
    const unsigned* first_run,      // [n_rows * n_levels + 1]
    const unsigned* start,          // [n_runs + 1]
    const unsigned* line,           // [n_runs]
    const unsigned* root,           // [n_runs]
    const unsigned* size,           // [n_regions]
    unsigned char* touches_large,   // [n_regions], starts at 0
    unsigned* last_reported,        // [n_regions], starts at 0; holds 1 + a region
    unsigned* contacts,             // [room, 2]
    unsigned long long* n_found,    // [1], starts at 0
    unsigned long long room,
    long long n_runs,
    long long n_rows,
    unsigned ny,
    unsigned nx,
    unsigned n_levels)
{
    if (thread_number() >= n_runs) return;
    const unsigned run = thread_number(), mine = region_of(root, run);
    if (mine == LARGE) return;
    const unsigned own_line = line[run], row = own_line / n_levels, y = row % ny;
    const unsigned x = run_x(start, run), stop = run_stop(start, run, nx);
    const unsigned colour = run_colour(start, run), own_size = size[mine];

    bool met_large = false;
    unsigned last_met = LARGE;
    const auto meet = [&](unsigned other) {
        const unsigned theirs = region_of(root, other);
        met_large |= theirs == LARGE;
        if (theirs == LARGE || theirs == last_met) return;
        last_met = theirs;
        if (own_size >= size[theirs] + colour) return;  // Between equals, the bright one reports.
        if (atomicExch(last_reported + mine, theirs + 1) == theirs + 1) return;
        const unsigned long long at = atomicAdd(n_found, 1ull);
        if (at < room) contacts[2 * at] = mine, contacts[2 * at + 1] = theirs;
    };
    const auto meet_in = [&](unsigned other_line) {
        each_overlap(first_run, start, other_line, x, stop, 1 - colour, meet);
    };

    if (x > 0) meet(run - 1);
    if (stop < nx) meet(run + 1);
    if (y > 0) meet_in(own_line - n_levels);
    if (y + 1 < ny) meet_in(own_line + n_levels);
    if (row >= ny) meet_in(own_line - ny * n_levels);
    if (n_rows - row > ny) meet_in(own_line + ny * n_levels);
    if (met_large) raise_flag(touches_large + mine);
}
