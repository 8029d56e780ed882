// Second step of a round: every open region that nothing holds back flips, and its members note the
// first scale at which that shows. One thread per region, which writes only its own entries.
#include "threads.cuh"
#include "rounds.cuh"

extern "C" __global__ void flip_regions(
    const unsigned* scales,  // ascending; the last is at least `largest`
    const unsigned* leader,  // [n_regions], like the six below
    const unsigned* size,
    const unsigned char* frozen,
    const unsigned char* held,
    const unsigned char* touches_large,
    unsigned char* flipping,
    unsigned* flips,         // bit k: the colour at scale k differs from the one before
    unsigned char* busy,     // [1], raised if any region flips
    long long n_regions,
    unsigned largest)
{
    const long long region = thread_number();
    bool flipped = false;
    if (region < n_regions) {
        const unsigned own = leader[region];
        flipped = is_open(size, frozen, own, largest) && !held[own];
        if (flipped) {
            unsigned k = 0;
            while (scales[k] < size[own]) ++k;
            flips[region] ^= 1u << k;
            if (own == region) flipping[own] = touches_large[own] ? FLIPS_AND_FREEZES : FLIPS;
        }
    }
    if (__ballot_sync(WHOLE_WARP, flipped) && lane_number() == 0) raise_flag(busy);
}
