// First step of a round: of two open regions that touch, the later one must wait. A region that
// touches one that is no longer open touches a large region.
// One thread per contact. Threads only raise flags, which this kernel does not read.
#include "threads.cuh"
#include "rounds.cuh"

extern "C" __global__ void hold_back(
    const unsigned* contacts,  // [n_contacts, 2]
    const unsigned* leader,    // [n_regions], like the five below
    const unsigned* size,
    const unsigned char* colour,
    const unsigned char* frozen,
    unsigned char* held,
    unsigned char* touches_large,
    long long n_contacts,
    unsigned largest,
    unsigned first_colour)
{
    const long long contact = thread_number();
    if (contact >= n_contacts) return;
    const unsigned a = leader[contacts[2 * contact]], b = leader[contacts[2 * contact + 1]];
    if (a == b) return;
    const bool a_open = is_open(size, frozen, a, largest), b_open = is_open(size, frozen, b, largest);
    if (a_open && b_open) raise_flag(held + (size[a] < size[b] + (colour[a] == first_colour) ? b : a));
    else if (a_open || b_open) raise_flag(touches_large + (a_open ? a : b));
}
