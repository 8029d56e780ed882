// The runs of a batch of levels.
//
// A *line* is one row at one level, numbered row * n_levels + level, so that all the work on a row
// is close in memory. The runs of line i are first_run[i] to first_run[i + 1] - 1, in order of x.
// start[run] is 2 * x + colour, where bright is 1. One more entry, 0, closes the last run.
//
// A line without runs belongs to the background (see backends/background.py), which is dark and
// large. Run 0 stands for it, and lies in no line.
constexpr unsigned BACKGROUND = 0;

__device__ inline unsigned run_x(const unsigned* start, unsigned run) { return start[run] >> 1; }
__device__ inline unsigned run_colour(const unsigned* start, unsigned run) { return start[run] & 1; }

// A run ends at the next one, unless that opens a new line.
__device__ inline unsigned run_stop(const unsigned* start, unsigned run, unsigned nx) {
    const unsigned following = run_x(start, run + 1);
    return following ? following : nx;
}

// The run that holds x, among the runs first to end - 1 of one line.
__device__ inline unsigned run_at(const unsigned* start, unsigned first, unsigned end, unsigned x) {
    for (unsigned count = end - first; count > 1; count -= count / 2)
        if (run_x(start, first + count / 2) <= x) first += count / 2;
    return first;
}

// Once open_regions has run, the root run of a small region holds SMALL + the region's number.
constexpr unsigned SMALL = 0x80000000u;
constexpr unsigned LARGE = 0xffffffffu;

// The number of a run's small region, or LARGE.
__device__ inline unsigned region_of(const unsigned* parent, unsigned run) {
    unsigned entry = parent[run];
    if (entry != BACKGROUND && entry < SMALL) entry = parent[entry];
    return entry < SMALL ? LARGE : entry - SMALL;
}
