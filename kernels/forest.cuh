// Disjoint sets that many threads unite at once. A parent is never larger than its child, so a
// set's root is its smallest member, whatever order the threads take.

// For kernels that unite nothing. Member 0 is always a root, and too popular to be read.
__device__ inline unsigned find_root(const volatile unsigned* parent, unsigned member) {
    for (unsigned above; member && (above = parent[member]) != member;) member = above;
    return member;
}

// Point a member at its root, and return that. Only the member's own thread may do so. Whichever of
// the two parents another thread reads, it leads to the same root, and the new one leads there sooner.
__device__ inline unsigned flatten(volatile unsigned* parent, unsigned member) {
    const unsigned above = parent[member], root = find_root(parent, above);
    if (root != above) parent[member] = root;
    return root;
}

// Climb from both members until their parents agree (Rem's method). Most unions end without
// reading a root, which matters because nearly all runs share a few.
//
// Only a root is given a parent in another set, and by an atomic that fails if it has stopped being
// one. The plain stores move a member that is no root to one of its ancestors: whichever store
// wins, the sets stay the same.
__device__ inline void unite(unsigned* forest, unsigned a, unsigned b) {
    volatile unsigned* parent = forest;
    unsigned above_a = parent[a], above_b = parent[b];
    while (above_a != above_b) {
        if (above_a < above_b) {
            const unsigned member = a, above = above_a;
            a = b, above_a = above_b;
            b = member, above_b = above;
        }
        if (above_a == a) {
            above_a = atomicCAS(forest + a, a, above_b);
            if (above_a == a) return;
        } else {
            const unsigned higher = parent[above_a];
            if (higher != above_a) parent[a] = higher;
            a = above_a, above_a = higher;
        }
    }
}
