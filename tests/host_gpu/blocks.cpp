// Runs a kernel's blocks on the OS threads that call host_run_blocks, all at once.
// The threads of a block are fibers, which run in random order and wait for each other at barriers
// and warp operations. They are also interrupted at random at atomic and volatile accesses.
#undef _FORTIFY_SOURCE  // It forbids jumping between stacks.
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <ucontext.h>
#include <vector>

#include "runtime.h"

struct Position { unsigned x; };
enum Exchange { FROM_LANE, FROM_BELOW, FROM_PARTNER, BALLOT };

thread_local Running running __attribute__((tls_model("initial-exec")));

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 1 << 16;

struct Fiber {
    jmp_buf place;
    std::unique_ptr<char[]> stack;
    bool started = false;
    unsigned exchanges = 0;
};

struct Meeting {
    std::vector<unsigned> waiting;
    unsigned barriers = 0;
    int line = 0;
    unsigned values[2][WARP];  // Alternate, as a fast lane may be at the next exchange already.
};

struct Block {
    jmp_buf scheduler;
    Fiber fibers[MAX_THREADS];
    Meeting all, warps[MAX_THREADS / WARP];
    std::vector<unsigned> ready;
    unsigned finished;
    uint64_t random;
    bool abandoned;
};

thread_local Block* block __attribute__((tls_model("initial-exec")));

unsigned random_below(unsigned n) {
    block->random = block->random * 6364136223846793005ull + 1442695040888963407ull;
    return (block->random >> 32) * n >> 32;
}

void pause() {
    if (!_setjmp(block->fibers[running.thread].place)) _longjmp(block->scheduler, 1);
}

void fiber_main() {
    for (;;) {
        running.launch->entry(running.launch->arguments);
        ++block->finished;
        pause();
    }
}

[[gnu::noinline]] void resume(unsigned thread) {
    Fiber& fiber = block->fibers[thread];
    if (!fiber.stack) fiber.stack.reset(new char[STACK_BYTES]);
    running.thread = thread;
    running.stack = fiber.stack.get(), running.stack_end = running.stack + STACK_BYTES;
    running.block_barriers = block->all.barriers;
    running.warp_barriers = block->warps[thread / WARP].barriers;
    if (_setjmp(block->scheduler)) return;
    if (fiber.started) _longjmp(fiber.place, 1);
    fiber.started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {running.stack, 0, STACK_BYTES};
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

// Wait until `count` threads have come to the same line. Only a barrier orders memory.
void meet(Meeting& meeting, unsigned count, int line, bool is_barrier) {
    if (!meeting.waiting.empty() && meeting.line != line)
        fail("the lanes of a warp are at different warp operations");
    meeting.line = line;
    meeting.waiting.push_back(running.thread);
    if (meeting.waiting.size() == count) {
        meeting.barriers += is_barrier;
        block->ready.insert(block->ready.end(), meeting.waiting.begin(), meeting.waiting.end());
        meeting.waiting.clear();
    }
    pause();
}

void report(const char* cause) {
    block->abandoned = true;
    if (running.launch->failed.exchange(1)) return;
    snprintf(running.launch->message, sizeof running.launch->message, "%s (block %u, thread %u)",
             cause, running.block, running.thread);
}

void run_block() {
    const unsigned n_threads = running.launch->n_threads;
    block->random = running.launch->seed * 0x9e3779b97f4a7c15ull + running.block;
    block->finished = 0, block->abandoned = false, block->all = {};
    for (Meeting& warp : block->warps) warp.waiting.clear(), warp.barriers = 0;
    block->ready.resize(n_threads);
    for (unsigned t = 0; t < n_threads; ++t) block->ready[t] = t, block->fibers[t].exchanges = 0;
    watch_block();
    while (!block->ready.empty() && !block->abandoned) {
        std::swap(block->ready[random_below(block->ready.size())], block->ready.back());
        const unsigned thread = block->ready.back();
        block->ready.pop_back();
        resume(thread);
    }
    if (!block->abandoned && block->finished < n_threads)
        report("some threads wait at a barrier or warp operation that others never reach");
    if (block->abandoned)
        for (Fiber& fiber : block->fibers) fiber.started = false;
}

}  // namespace

void fail(const char* format, ...) {
    char cause[200];
    va_list values;
    va_start(values, format);
    vsnprintf(cause, sizeof cause, format, values);
    va_end(values);
    report(cause);
    _longjmp(block->scheduler, 1);
}

void maybe_switch() {
    if (random_below(3)) return;
    block->ready.push_back(running.thread);
    pause();
}

extern "C" {

void host_run_blocks(Launch* launch) {
    static thread_local std::unique_ptr<Block> own(new Block);
    block = own.get();
    running.launch = launch;
    watch_launch();
    for (uint32_t turn; !launch->failed && (turn = launch->next_block++) < launch->n_blocks;) {
        running.block = launch->block_order[turn];
        run_block();
    }
}

Position host_thread_idx() { return {running.thread}; }
Position host_block_idx() { return {running.block}; }
Position host_grid_dim() { return {running.launch->n_blocks}; }
void __syncthreads() { meet(block->all, running.launch->n_threads, 0, true); }
void __syncwarp() { meet(block->warps[running.thread / WARP], WARP, 0, true); }

unsigned host_exchange(Exchange how, unsigned mask, unsigned value, unsigned operand, int line) {
    if (mask != ~0u) fail("only whole warps are supported");
    Meeting& warp = block->warps[running.thread / WARP];
    unsigned* values = warp.values[block->fibers[running.thread].exchanges++ % 2];
    const unsigned lane = running.thread % WARP;
    values[lane] = value;
    meet(warp, WARP, line, false);
    if (how == FROM_LANE) return values[operand % WARP];
    if (how == FROM_BELOW) return lane < operand ? value : values[lane - operand];
    if (how == FROM_PARTNER) return values[(lane ^ operand) % WARP];
    unsigned votes = 0;
    for (unsigned other = 0; other < WARP; ++other) votes |= values[other] << other;
    return votes;
}

}
