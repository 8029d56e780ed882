// The runs of a batch of levels.
//
// A *line* is one row at one level, numbered row * n_levels + level, so that all the work on a row
// is close in memory. The runs of line i are first_run[i] to first_run[i + 1] - 1, in order of x.
// start[run] is 2 * x + colour, where bright is 1. One more entry, 0, closes the last run.

__device__ inline unsigned run_x(const unsigned* start, unsigned run) { return start[run] >> 1; }
__device__ inline unsigned run_colour(const unsigned* start, unsigned run) { return start[run] & 1; }

// A run ends at the next one, unless that opens a new line.
__device__ inline unsigned run_stop(const unsigned* start, unsigned run, unsigned nx) {
    const unsigned following = run_x(start, run + 1);
    return following ? following : nx;
}

// Call visit(run) for the runs of one colour in a line that overlap x to stop - 1.
template <typename Visit>
__device__ inline void each_overlap(
    const unsigned* first_run, const unsigned* start, unsigned line,
    unsigned x, unsigned stop, unsigned colour, Visit visit)
{
    const unsigned end = first_run[line + 1];
    unsigned run = first_run[line];
    for (unsigned count = end - run; count > 1; count -= count / 2)
        if (run_x(start, run + count / 2) <= x) run += count / 2;
    for (run += run_colour(start, run) != colour; run < end && run_x(start, run) < stop; run += 2)
        visit(run);
}

// Once open_regions has run, the root run of a small region holds SMALL + the region's number.
constexpr unsigned SMALL = 0x80000000u;
constexpr unsigned LARGE = 0xffffffffu;

// The number of a run's small region, or LARGE.
__device__ inline unsigned region_of(const unsigned* root, unsigned run) {
    unsigned entry = root[run];
    if (entry < SMALL) entry = root[entry];
    return entry < SMALL ? LARGE : entry - SMALL;
}
