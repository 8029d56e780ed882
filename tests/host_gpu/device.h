// The part of CUDA C that the kernels use, for g++. It is included before a kernel's own text.
#pragma once
#define __global__
#define __device__
// An OS thread runs one block at a time.
#define __shared__ static thread_local

struct Position { unsigned x; };
enum Exchange { FROM_LANE, FROM_BELOW, FROM_PARTNER, BALLOT };

extern "C" {
Position host_thread_idx(), host_block_idx(), host_grid_dim();
void __syncthreads();
void __syncwarp();
unsigned host_exchange(Exchange how, unsigned mask, unsigned value, unsigned lane, int line);
void host_atomic(void* address, unsigned size);
}

#define threadIdx host_thread_idx()
#define blockIdx host_block_idx()
#define gridDim host_grid_dim()
#define __shfl_sync(mask, value, lane) host_exchange(FROM_LANE, mask, value, lane, __LINE__)
#define __shfl_up_sync(mask, value, by) host_exchange(FROM_BELOW, mask, value, by, __LINE__)
#define __shfl_xor_sync(mask, value, bits) host_exchange(FROM_PARTNER, mask, value, bits, __LINE__)
#define __ballot_sync(mask, vote) host_exchange(BALLOT, mask, bool(vote), 0, __LINE__)

inline int __popc(unsigned word) { return __builtin_popcount(word); }
inline int __popcll(unsigned long long word) { return __builtin_popcountll(word); }
inline int __ffs(int word) { return __builtin_ffs(word); }
inline int __ffsll(long long word) { return __builtin_ffsll(word); }
inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }

#ifdef __SANITIZE_THREAD__
#define CHECK_ATOMIC host_atomic
#else
#define CHECK_ATOMIC(address, size)
#endif
#define UNWATCHED __attribute__((no_sanitize_thread, noinline))
#define ATOMIC(name, builtin)                                      \
    template <typename T> UNWATCHED T name(T* address, T value) { \
        CHECK_ATOMIC(address, sizeof(T));                          \
        return builtin(address, value, __ATOMIC_RELAXED);          \
    }
ATOMIC(atomicAdd, __atomic_fetch_add)
ATOMIC(atomicSub, __atomic_fetch_sub)
ATOMIC(atomicOr, __atomic_fetch_or)
ATOMIC(atomicExch, __atomic_exchange_n)

template <typename T> UNWATCHED T atomicCAS(T* address, T expected, T value) {
    CHECK_ATOMIC(address, sizeof(T));
    return __sync_val_compare_and_swap(address, expected, value);
}

// Calling a kernel from an array of pointers to its arguments, as the CUDA driver does.
template <unsigned long... I> struct Numbers {
    template <typename... T> UNWATCHED static void call(void (*kernel)(T...), void** arguments) {
        kernel(*static_cast<T*>(arguments[I])...);
    }
};
template <typename... T> UNWATCHED void host_call(void (*kernel)(T...), void** arguments) {
    Numbers<__integer_pack(sizeof...(T))...>::call(kernel, arguments);
}

// What the compiler makes of each parameter: a scalar's width, or minus that of an array's elements.
template <typename T> constexpr int host_width = sizeof(T);
template <typename T> constexpr int host_width<T*> = -int(sizeof(T));
template <typename T> constexpr int host_writes = 0;
template <typename T> constexpr int host_writes<T*> = 1;
template <typename T> constexpr int host_writes<const T*> = 0;
template <typename... T> UNWATCHED int host_describe(void (*)(T...), int* widths, int* writes) {
    int n = 0;
    ((widths[n] = host_width<T>, writes[n++] = host_writes<T>), ...);
    return n;
}

#define HOST_ENTRY(kernel)                                                                 \
    __shared__ char host_marker;                                                           \
    extern "C" UNWATCHED void* host_shared_marker() { return &host_marker; }               \
    extern "C" UNWATCHED void host_entry(void** arguments) { host_call(kernel, arguments); } \
    extern "C" UNWATCHED int host_parameters(int* widths, int* writes) {                   \
        return host_describe(kernel, widths, writes);                                      \
    }
