// Point every run at its region's root, and give every root but the background its region's size.
//
// Nearly all runs belong to a few giant regions, whose counters could not take an atomic from each.
// So a block takes a stretch of runs and adds them up in a shared table, where the first root to
// reach a slot keeps it. A root that finds its slot taken adds to its counter directly.
#include "threads.cuh"
#include "forest.cuh"
#include "runs.cuh"

constexpr unsigned SLOT_BITS = 11, SLOTS = 1 << SLOT_BITS, FREE = 0xffffffffu;

extern "C" __global__ void measure_regions(
    const unsigned* start,   // [n_runs + 1]
    unsigned* parent,        // [n_runs], updated in place
    unsigned* run_size,      // [n_runs], starts at 0; only roots are added to
    long long n_runs,
    unsigned nx,
    unsigned runs_per_thread)
{
    __shared__ unsigned keeper[SLOTS], total[SLOTS];
    for (unsigned slot = threadIdx.x; slot < SLOTS; slot += BLOCK) keeper[slot] = FREE, total[slot] = 0;
    __syncthreads();

    const long long first = (long long)blockIdx.x * BLOCK * runs_per_thread + threadIdx.x;
    for (unsigned i = 0; i < runs_per_thread && first + i * BLOCK < n_runs; ++i) {
        const unsigned run = first + i * BLOCK, own = flatten(parent, run);
        if (own == BACKGROUND) continue;
        const unsigned length = run_stop(start, run, nx) - run_x(start, run);
        const unsigned slot = own * 2654435761u >> (32 - SLOT_BITS);
        const unsigned kept_by = atomicCAS(&keeper[slot], FREE, own);
        if (kept_by == FREE || kept_by == own) atomicAdd(&total[slot], length);
        else atomicAdd(run_size + own, length);
    }
    __syncthreads();

    for (unsigned slot = threadIdx.x; slot < SLOTS; slot += BLOCK)
        if (keeper[slot] != FREE) atomicAdd(run_size + keeper[slot], total[slot]);
}
