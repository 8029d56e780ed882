// Set, in plane k, the bits of the voxels that change between scales k and k + 1.
// One thread per run. Bits are only ever set, by atomics, so a stale look can only cost a needless one.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void paint_channels(
    const unsigned* start,  // [n_runs + 1]
    const unsigned* line,   // [n_runs]
    const unsigned* root,   // [n_runs]
    const unsigned* flips,  // [n_regions]
    unsigned* planes,       // [n_scales - 1, n_words], updated in place
    long long n_runs,
    long long n_words,
    unsigned nx,
    unsigned n_levels,
    unsigned dark_too)      // 0 leaves out the voxels that were dark
{
    if (thread_number() >= n_runs) return;
    const unsigned run = thread_number(), region = region_of(root, run);
    if (region == LARGE || flips[region] < 2) return;
    const unsigned row_start = line[run] / n_levels * nx;
    const unsigned first = row_start + run_x(start, run), last = row_start + run_stop(start, run, nx) - 1;

    bool bright = run_colour(start, run) ^ (flips[region] & 1);
    for (unsigned left = flips[region] >> 1; left; left &= left - 1, bright = !bright) {
        if (!bright && !dark_too) continue;
        unsigned* words = planes + (__ffs(left) - 1) * n_words;
        for (unsigned word = first / 32; word <= last / 32; ++word) {
            unsigned bits = ~0u;
            if (word == first / 32) bits &= ~0u << first % 32;
            if (word == last / 32) bits &= ~0u >> (31 - last % 32);
            // Levels nest, so another has usually been here.
            if (bits & ~*(volatile unsigned*)(words + word)) atomicOr(words + word, bits);
        }
    }
}
