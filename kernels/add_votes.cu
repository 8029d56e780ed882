// Mark where at least one run lies in the first mask, and where at least two do in the second.
// One thread per run. Of the atomics that set one bit, all but the first find it set.
#include "threads.cuh"
#include "masks.cuh"

extern "C" __global__ void add_votes(
    const unsigned* start,      // [n_runs], flat indices
    const unsigned* length,     // [n_runs]
    unsigned long long* words,  // [2, n_rows, row_words], starts at 0
    long long n_runs,
    long long n_rows,
    unsigned row_words,
    unsigned nx)
{
    const long long run = thread_number();
    if (run >= n_runs) return;
    const unsigned x = start[run] % nx, stop = x + length[run];
    Word* once = words + (long long)(start[run] / nx) * row_words;
    for (unsigned word = x / 64; word <= (stop - 1) / 64; ++word) {
        const Word bits = bits_in(word, x, stop), again = bits & atomicOr(once + word, bits);
        if (again) atomicOr(once + n_rows * row_words + word, again);
    }
}
