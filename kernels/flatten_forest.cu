// Point every member of a forest at its root. One thread per member; forest.cuh says why that is safe.
#include "threads.cuh"
#include "forest.cuh"

extern "C" __global__ void flatten_forest(
    unsigned* parent,  // [n_runs], updated in place
    long long n_runs)
{
    if (thread_number() < n_runs) flatten(parent, thread_number());
}
