// List the pairs of small regions that touch, and flag those that touch a large one.
//
// Take a bright and a dark run that overlap in neighbouring rows. If one ends within the other, the
// run that follows it belongs to the other's region, so the same two regions also meet along x. Only
// the rare runs that are aligned with one of the other colour need to look at other rows.
//
// One thread per run. The smaller region of a pair reports it, unless that was its last report.
// Repeats do no harm. All pairs are counted, so that the caller can try again with more room.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void find_contacts(
    const unsigned* first_run,      // [n_rows * n_levels + 1]
    const unsigned* start,          // [n_runs + 1]
    const unsigned* line,           // [n_runs]
    const unsigned* parent,         // [n_runs], flattened
    const unsigned char* aligned,   // [n_runs]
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
    const unsigned run = thread_number(), mine = region_of(parent, run);

    const auto meet = [&](unsigned other) {
        const unsigned theirs = region_of(parent, other);
        if (mine == LARGE || theirs == LARGE) {
            if (mine != theirs) raise_flag(touches_large + min(mine, theirs));
            return;
        }
        const bool i_report = size[mine] < size[theirs] + (mine < theirs);
        const unsigned a = i_report ? mine : theirs, b = i_report ? theirs : mine;
        if (*(volatile unsigned*)(last_reported + a) == b + 1) return;
        if (atomicExch(last_reported + a, b + 1) == b + 1) return;
        const unsigned long long at = atomicAdd(n_found, 1ull);
        if (at < room) contacts[2 * at] = a, contacts[2 * at + 1] = b;
    };
    const auto meet_in = [&](unsigned other_line) {
        const unsigned first = first_run[other_line], end = first_run[other_line + 1];
        const unsigned other = first == end ? BACKGROUND : run_at(start, first, end, run_x(start, run));
        if (run_colour(start, other) != run_colour(start, run)) meet(other);
    };

    if (run_stop(start, run, nx) < nx) meet(run + 1);
    if (!aligned[run]) return;
    const unsigned own_line = line[run], row = own_line / n_levels;
    if (row % ny) meet_in(own_line - n_levels);
    if (row % ny + 1 < ny) meet_in(own_line + n_levels);
    if (row >= ny) meet_in(own_line - ny * n_levels);
    if (n_rows - row > ny) meet_in(own_line + ny * n_levels);
}
