// Last step of a round: old leaders hand their size and flags to the new ones.
// One thread per region. Only entries of new leaders are added to, and only those of others are read.
#include "threads.cuh"
#include "forest.cuh"
#include "rounds.cuh"

extern "C" __global__ void gather_regions(
    const unsigned* merged,  // [n_regions], like all the others
    unsigned* leader,
    unsigned* size,
    unsigned char* colour,
    unsigned char* frozen,
    unsigned char* held,
    unsigned char* touches_large,
    unsigned char* flipping,
    long long n_regions)
{
    const long long region = thread_number();
    if (region >= n_regions) return;
    const unsigned before = leader[region], after = find_root(merged, before);
    if (after != before) leader[region] = after;
    if (before != region) return;

    if (flipping[region]) {
        if (flipping[region] == FLIPS_AND_FREEZES) raise_flag(frozen + after);
        colour[region] ^= 1;
        flipping[region] = 0;
    }
    if (held[region]) held[region] = 0;
    if (after == region) return;
    atomicAdd(size + after, size[region]);
    if (touches_large[region]) raise_flag(touches_large + after);
}
