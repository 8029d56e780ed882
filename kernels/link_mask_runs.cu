// Unite the runs of some masks with those that they touch in the row above and in the slice behind.
// One thread per row, which walks along two rows together; forest.cuh says why races are harmless.
#include "threads.cuh"
#include "forest.cuh"

extern "C" __global__ void link_mask_runs(
    const long long* first_run,  // [n_lines + 1]
    const unsigned* start,       // [n_runs], flat indices within a mask
    const unsigned* length,      // [n_runs]
    unsigned* parent,            // [n_runs], updated in place
    long long n_lines,           // the rows of all masks
    long long n_rows,            // of one
    unsigned ny,
    unsigned nx)
{
    const long long line = thread_number();
    if (line >= n_lines) return;
    const unsigned first = first_run[line], end = first_run[line + 1], row = line % n_rows;
    if (first == end) return;

    const auto link = [&](unsigned rows_back) {
        const unsigned other_end = first_run[line - rows_back + 1];
        for (unsigned own = first, other = first_run[line - rows_back]; own < end && other < other_end;) {
            const unsigned own_start = start[own], other_start = start[other] + rows_back * nx;
            const unsigned own_stop = own_start + length[own], other_stop = other_start + length[other];
            if (own_start < other_stop && other_start < own_stop) unite(parent, own, other);
            own += own_stop <= other_stop;
            other += other_stop <= own_stop;
        }
    };
    if (row >= ny) link(ny);
    if (row % ny) link(1);
}
