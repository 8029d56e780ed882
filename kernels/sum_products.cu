// sums[m] = bias + the sum over p of a[picks[m, p]] @ b[p], leaving out the picks of -1.
//
// This is all of the network's heavy arithmetic; network/layers.py says how. One thread per sum,
// which it alone writes. It adds its terms in ascending order with fused multiply-adds, as the CPU
// does, so the two agree even where a sum is rounded. A warp reads one value of a and a row of b.
#include "threads.cuh"

extern "C" __global__ void sum_products(
    const float* a,     // [any, n_rows, depth], or with its last two axes swapped
    const float* b,     // [n_terms, depth, n_columns]
    const int* picks,   // [n_matrices, n_terms]
    const float* bias,  // [n_columns], read only if has_bias
    float* sums,        // [n_matrices, n_rows, n_columns]
    int has_bias,
    int n_matrices,
    int n_terms,
    int n_rows,
    int depth,
    int n_columns,
    int row_stride,     // of a
    int depth_stride)
{
    if (thread_number() >= (long long)n_matrices * n_rows * n_columns) return;
    const unsigned at = thread_number(), column = at % n_columns, row = at / n_columns % n_rows;
    const int* own_picks = picks + at / n_columns / n_rows * n_terms;

    float sum = has_bias ? bias[column] : 0.0f;
    for (int term = 0; term < n_terms; ++term) {
        const long long pick = own_picks[term];
        if (pick < 0) continue;
        const float* left = a + pick * n_rows * depth + row * row_stride;
        const float* right = b + (long long)term * depth * n_columns + column;
#pragma unroll 16
        for (int k = 0; k < depth; ++k) sum = fmaf(left[k * depth_stride], right[k * n_columns], sum);
    }
    sums[at] = sum;
}
