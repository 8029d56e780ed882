// Third step of a round: a region that flips merges with its open neighbours.
// One thread per contact; forest.cuh says why their races are harmless.
#include "threads.cuh"
#include "forest.cuh"
#include "rounds.cuh"

extern "C" __global__ void join_regions(
    const unsigned* contacts,  // [n_contacts, 2]
    const unsigned* leader,    // [n_regions], like the four below
    const unsigned* size,
    const unsigned char* frozen,
    const unsigned char* flipping,
    unsigned* merged,          // the forest, updated in place
    long long n_contacts,
    unsigned largest)
{
    const long long contact = thread_number();
    if (contact >= n_contacts) return;
    const unsigned a = leader[contacts[2 * contact]], b = leader[contacts[2 * contact + 1]];
    if (a == b || !(flipping[a] || flipping[b])) return;
    if (is_open(size, frozen, a, largest) && is_open(size, frozen, b, largest)) unite(merged, a, b);
}
