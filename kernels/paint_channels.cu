// Set, in mask k, the bits of the voxels that change between scales k and k + 1.
// One thread per run. Bits are only ever set, by atomics, so a stale look can only cost a needless one.
#include "threads.cuh"
#include "masks.cuh"
#include "runs.cuh"

extern "C" __global__ void paint_channels(
    const unsigned* start,      // [n_runs + 1]
    const unsigned* line,       // [n_runs]
    const unsigned* parent,     // [n_runs], flattened
    const unsigned* flips,      // [n_regions]
    unsigned long long* words,  // [n_scales - 1, n_rows, row_words], updated in place
    long long n_runs,
    long long n_rows,
    unsigned row_words,
    unsigned nx,
    unsigned n_levels,
    unsigned dark_too)          // 0 leaves out the voxels that were dark
{
    if (thread_number() >= n_runs) return;
    const unsigned run = thread_number(), region = region_of(parent, run);
    const unsigned own_flips = region == LARGE ? 0 : flips[region];
    if (own_flips < 2) return;
    const unsigned row = line[run] / n_levels, x = run_x(start, run), stop = run_stop(start, run, nx);

    bool bright = run_colour(start, run) ^ (own_flips & 1);
    for (unsigned left = own_flips >> 1; left; left &= left - 1, bright = !bright) {
        if (!bright && !dark_too) continue;
        Word* own = words + ((__ffs(left) - 1) * n_rows + row) * row_words;
        for (unsigned word = x / 64; word <= (stop - 1) / 64; ++word) {
            const Word bits = bits_in(word, x, stop);
            // Levels nest, so another has usually been here.
            if (bits & ~*(volatile Word*)(own + word)) atomicOr(own + word, bits);
        }
    }
}
