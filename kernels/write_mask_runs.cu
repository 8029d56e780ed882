// List the runs of ones of some masks in raster order, each as a set of its own.
// One thread per row, which writes only its own runs.
#include "threads.cuh"
#include "masks.cuh"

extern "C" __global__ void write_mask_runs(
    const unsigned long long* words,  // [n_lines, row_words]
    const long long* first_run,       // [n_lines + 1]
    unsigned* start,                  // [n_runs], flat indices within a mask
    unsigned* length,                 // [n_runs]
    unsigned* parent,                 // [n_runs]
    long long n_lines,                // the rows of all masks
    long long n_rows,                 // of one
    unsigned row_words,
    unsigned nx)
{
    const long long line = thread_number();
    if (line >= n_lines) return;
    unsigned run = first_run[line];
    if (run == first_run[line + 1]) return;
    const unsigned row_start = line % n_rows * nx;
    unsigned opened = 0;
    const auto close = [&](unsigned stop) {
        start[run] = row_start + opened, length[run] = stop - opened, parent[run] = run;
        ++run;
    };

    Word carry = 0;
    for (unsigned word = 0; word < row_words; ++word) {
        const Word bits = words[line * row_words + word];
        for (Word edges = bits ^ (bits << 1 | carry); edges; edges &= edges - 1) {
            const unsigned bit = __ffsll(edges) - 1;
            if (bits >> bit & 1) opened = 64 * word + bit;
            else close(64 * word + bit);
        }
        carry = bits >> 63;
    }
    if (carry) close(nx);
}
