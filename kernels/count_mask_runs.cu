// Count the runs of ones in each row of some masks. One thread per row, which writes only its own count.
#include "threads.cuh"
#include "masks.cuh"

extern "C" __global__ void count_mask_runs(
    const unsigned long long* words,  // [n_lines, row_words]
    unsigned* counts,                 // [n_lines]
    long long n_lines,                // the rows of all masks
    unsigned row_words)
{
    const long long line = thread_number();
    if (line >= n_lines) return;
    unsigned count = 0;
    Word carry = 0;
    for (unsigned word = 0; word < row_words; ++word) {
        const Word bits = words[line * row_words + word];
        count += __popcll(bits & ~(bits << 1 | carry));
        carry = bits >> 63;
    }
    counts[line] = count;
}
