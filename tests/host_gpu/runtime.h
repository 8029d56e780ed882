// What the scheduler (blocks.cpp) and the memory checks (watch.cpp) share.
#pragma once
#include <atomic>
#include <cstdint>

// An argument that points to memory. Mirrored in _host.py, like Launch.
struct Array {
    char* data;
    uint64_t bytes, element;
    std::atomic<uint64_t>* history;  // four stamps an element; null if the kernel cannot write it
};

struct Launch {
    void (*entry)(void**);
    void* (*shared_marker)();
    void** arguments;
    Array* arrays;
    const uint32_t* block_order;
    uint32_t n_arrays, n_blocks, n_threads, seed;
    std::atomic<uint32_t> next_block, failed;
    char message[256];
};

// The CUDA thread that is running, and how many barriers it has passed.
struct Running {
    Launch* launch;
    uint32_t block, thread, block_barriers, warp_barriers;
    char *stack, *stack_end;
};
extern thread_local Running running __attribute__((tls_model("initial-exec")));

[[noreturn]] void fail(const char* format, ...);
void maybe_switch();  // Lets another thread of the block run, now and then.
void watch_launch();
void watch_block();
