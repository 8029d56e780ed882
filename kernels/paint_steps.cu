// Add each flipped run's change to the volume of the scale at which it flips.
//
// One thread per run, four voxels to an atomic. A byte that passes 0 or 255 on the way carries into
// its neighbour, but the words add up as integers, and once the caller has summed the scales every
// voxel is a level again: the carries have cancelled.
#include "threads.cuh"
#include "runs.cuh"

extern "C" __global__ void paint_steps(
    const unsigned* start,        // [n_runs + 1]
    const unsigned* line,         // [n_runs]
    const unsigned* parent,       // [n_runs], flattened
    const unsigned* flips,        // [n_regions]
    const unsigned char* weight,  // [n_levels]: how many of the 255 thresholds a level stands for
    unsigned* steps,              // [n_scales, n_words], updated in place
    long long n_runs,
    long long n_words,
    unsigned nx,
    unsigned n_levels)
{
    if (thread_number() >= n_runs) return;
    const unsigned run = thread_number(), region = region_of(parent, run);
    if (region == LARGE) return;
    const unsigned row_start = line[run] / n_levels * nx;
    const unsigned first = row_start + run_x(start, run), last = row_start + run_stop(start, run, nx) - 1;
    const unsigned four = weight[line[run] % n_levels] * 0x01010101u;

    bool bright = run_colour(start, run);
    for (unsigned left = flips[region]; left; left &= left - 1, bright = !bright) {
        unsigned* words = steps + (__ffs(left) - 1) * n_words;
        for (unsigned word = first / 4; word <= last / 4; ++word) {
            unsigned step = four;
            if (word == first / 4) step &= ~0u << 8 * (first % 4);
            if (word == last / 4) step &= ~0u >> 8 * (3 - last % 4);
            atomicAdd(words + word, bright ? 0u - step : step);
        }
    }
}
