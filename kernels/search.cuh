// The last of the ascending entries first to end - 1 that is at most `value`, or else the first.
template <typename T>
__device__ inline long long last_up_to(const T* entries, long long first, long long end, long long value) {
    for (long long count = end - first; count > 1; count -= count / 2)
        if (entries[first + count / 2] <= value) first += count / 2;
    return first;
}
