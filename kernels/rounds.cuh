// Merging in rounds: hold_back, flip_regions, join_regions and gather_regions, over and over.
//
// Regions that have merged act as one under their `leader`, whose entries in the tables speak for
// them all. A leader is *open* while it can still flip.

constexpr unsigned char FLIPS = 1, FLIPS_AND_FREEZES = 2;

__device__ inline bool is_open(
    const unsigned* size, const unsigned char* frozen, unsigned leader, unsigned largest)
{
    return !frozen[leader] && size[leader] <= largest;
}
