// Where a thread stands. Every kernel runs in a one-dimensional grid of blocks of BLOCK threads.
constexpr unsigned BLOCK = 256;
constexpr unsigned WARP = 32;
constexpr unsigned WARPS = BLOCK / WARP;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

__device__ inline long long thread_number() { return (long long)blockIdx.x * BLOCK + threadIdx.x; }
__device__ inline long long warp_number() { return thread_number() / WARP; }
__device__ inline unsigned lane_number() { return threadIdx.x % WARP; }

// Any number of threads may raise one flag at once: they all store the same value.
__device__ inline void raise_flag(unsigned char* flag) { *(volatile unsigned char*)flag = 1; }
