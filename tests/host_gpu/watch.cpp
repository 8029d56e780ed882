// Checks every memory access of a kernel. The kernel is compiled with -fsanitize=thread, which only
// inserts the calls; they are answered here, not by the sanitizer's library.
//
// An access must be aligned and lie inside an argument array, shared memory or the thread's stack.
// Two accesses race if they come from different threads with no barrier between, at least one
// writes, and at least one is neither atomic nor volatile. Each element keeps a stamp for each kind
// of access, so a race is found whichever way the threads happened to run.
#include <cstring>
#include <link.h>
#include <utility>
#include <vector>

#include "runtime.h"

namespace {

enum Kind { READ, WRITE, MARKED_READ, MARKED_WRITE };
// How far apart the threads are that a stamp stands for.
enum Spread { ONE_THREAD, ONE_WARP, ONE_BLOCK, GRID };

struct Stamp {
    uint64_t block : 26, thread : 10, spread : 2, block_barriers : 12, warp_barriers : 13, used : 1;
};

Stamp unpacked(uint64_t word) { return __builtin_bit_cast(Stamp, word); }

struct SharedMemory {
    char* data = nullptr;
    uint64_t bytes = 0;
    std::vector<uint64_t> history;  // four stamps a byte
    std::vector<uint32_t> touched;
};
thread_local SharedMemory shared;
// In argument arrays, by this OS thread: bytes read or written, and atomics.
thread_local uint64_t traffic[2] __attribute__((tls_model("initial-exec")));

// How far apart `now` is from the accesses of `earlier` that no barrier orders before it; or -1.
int unordered(Stamp earlier, Stamp now) {
    if (!earlier.used) return -1;
    if (earlier.spread == GRID || earlier.block != now.block) return GRID;
    if (earlier.block_barriers != now.block_barriers) return -1;
    if (earlier.spread == ONE_BLOCK || earlier.thread / 32 != now.thread / 32) return ONE_BLOCK;
    if (earlier.warp_barriers != now.warp_barriers) return -1;
    return earlier.spread == ONE_WARP || earlier.thread != now.thread ? ONE_WARP : -1;
}

// Stamping comes before looking, so of two OS threads at least one sees the other.
bool races(std::atomic<uint64_t>* stamps, Kind kind) {
    const Stamp now = {running.block, running.thread, ONE_THREAD, running.block_barriers,
                       running.warp_barriers, 1};
    for (uint64_t old = stamps[kind];;) {
        const int apart = unordered(unpacked(old), now);
        if (apart >= 0 && kind == WRITE) return true;
        if (unpacked(old).spread == GRID) break;
        Stamp both = now;
        both.spread = apart < 0 ? ONE_THREAD : apart;
        if (stamps[kind].compare_exchange_weak(old, __builtin_bit_cast(uint64_t, both))) break;
    }
    for (int other = READ; other <= MARKED_WRITE; ++other) {
        const bool writes = (kind | other) & 1, marked = kind & other & 2;
        if (other != kind && writes && !marked && unordered(unpacked(stamps[other]), now) >= 0)
            return true;
    }
    return false;
}

void check_shared(uint64_t at, Kind kind, bool reads) {
    auto* stamps = reinterpret_cast<std::atomic<uint64_t>*>(&shared.history[4 * at]);
    if (!(stamps[WRITE] || stamps[MARKED_WRITE])) {
        if (reads) fail("shared memory is read before it is written");
        shared.touched.push_back(at);
    }
    if (races(stamps, kind)) fail("race in shared memory");
}

void check(void* pointer, unsigned size, Kind kind, bool reads) {
    char* address = static_cast<char*>(pointer);
    if (address >= running.stack && address < running.stack_end) return;
    if (uintptr_t(address) % size) fail("misaligned access of %u bytes", size);
    if (kind >= MARKED_READ) maybe_switch();
    for (unsigned i = 0; i < running.launch->n_arrays; ++i) {
        const Array& array = running.launch->arrays[i];
        const uint64_t at = address - array.data;
        if (at >= array.bytes || at + size > array.bytes) continue;
        traffic[0] += size, traffic[1] += kind == MARKED_WRITE && reads;
        if (!array.history && kind & 1) fail("write to constant array %u", i);
        for (uint64_t e = at / array.element; array.history && e * array.element < at + size; ++e)
            if (races(array.history + 4 * e, kind)) fail("race on element %lu of array %u", e, i);
        return;
    }
    if (uint64_t(address - shared.data) >= shared.bytes)
        fail("out of bounds: %s of %u bytes", kind & 1 ? "write" : "read", size);
    check_shared(address - shared.data, kind, reads);
}

int find_shared(dl_phdr_info* library, size_t, void* marker) {
    char* data = static_cast<char*>(library->dlpi_tls_data);
    for (int i = 0; data && i < library->dlpi_phnum; ++i) {
        const auto& segment = library->dlpi_phdr[i];
        if (segment.p_type == PT_TLS && uint64_t((char*)marker - data) < segment.p_memsz) {
            shared.data = data, shared.bytes = segment.p_memsz;
            return 1;
        }
    }
    return 0;
}

}  // namespace

void watch_launch() {
    dl_iterate_phdr(find_shared, running.launch->shared_marker());
    if (shared.history.size() < 4 * shared.bytes) shared.history.resize(4 * shared.bytes);
}

void watch_block() {
    for (uint32_t at : shared.touched) memset(&shared.history[4 * at], 0, 4 * sizeof(uint64_t));
    shared.touched.clear();
}

#define HOOKS(size)                                                                          \
    void __tsan_read##size(void* at) { check(at, size, READ, true); }                        \
    void __tsan_write##size(void* at) { check(at, size, WRITE, false); }                     \
    void __tsan_volatile_read##size(void* at) { check(at, size, MARKED_READ, true); }        \
    void __tsan_volatile_write##size(void* at) { check(at, size, MARKED_WRITE, false); }

extern "C" {
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8)
void host_atomic(void* at, unsigned size) { check(at, size, MARKED_WRITE, true); }
uint64_t host_take_traffic(unsigned which) { return std::exchange(traffic[which], 0); }
void __tsan_init() {}
void __ubsan_handle_out_of_bounds() { fail("out of bounds: index of a shared or local array"); }
void __ubsan_handle_shift_out_of_bounds() { fail("shift by more than the word's width"); }
}
