// Binary volumes, a bit to a voxel: voxel x of a row is bit x % 64 of its word x / 64, and bits
// past the row's end are 0. Rows follow each other, mask after mask.
typedef unsigned long long Word;

// The bits from x to stop - 1 of a row that lie in one of its words.
__device__ inline Word bits_in(unsigned word, unsigned x, unsigned stop) {
    Word bits = ~0ull;
    if (word == x / 64) bits &= ~0ull << x % 64;
    if (word == (stop - 1) / 64) bits &= ~0ull >> (63 - (stop - 1) % 64);
    return bits;
}
