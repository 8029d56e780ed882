// Sample volumes at the positions of some patches by linear interpolation, and put each sample
// through two windows. A position beyond a volume is moved to its outermost layer.
//
// One thread per sample, which writes only its own two values. Every operation is rounded by itself
// (--fmad=false) and in the order of backends/cpu/patches.py, so the two agree bit for bit.
#include "threads.cuh"

constexpr int CELL_SAMPLES = 8;

__device__ inline float between(float low, float high, float share) { return low + (high - low) * share; }

extern "C" __global__ void cut_patches(
    const unsigned char* voxels,  // all the volumes, one after another
    const long long* layout,      // [n_volumes, 4]: where each starts, and its shape
    const float* positions,       // [3, n_cells * CELL_SAMPLES]
    const int* volume,            // [n_patches]
    const float* affine,          // [n_patches, 3, 4]: from a position to (z, y, x)
    const float* windows,         // [n_patches, 3]: the first's slope, and the second's start and slope
    float* patches,               // [n_cells, n_patches, CELL_SAMPLES, 2]
    int n_cells,
    int n_patches)
{
    const int n_samples = n_cells * CELL_SAMPLES;
    if (thread_number() >= (long long)n_samples * n_patches) return;
    const unsigned at = thread_number(), patch = at / CELL_SAMPLES % n_patches;
    const unsigned i = at / CELL_SAMPLES / n_patches * CELL_SAMPLES + at % CELL_SAMPLES;
    const long long* own = layout + 4 * volume[patch];

    long long corner = 0;
    float share[3];
    for (int axis = 0; axis < 3; ++axis) {
        const float* m = affine + 12 * patch + 4 * axis;
        float place = m[0] * positions[i] + m[1] * positions[n_samples + i] + m[2] * positions[2 * n_samples + i] + m[3];
        place = min(max(place, 0.0f), (float)(own[1 + axis] - 1.01));
        corner = corner * own[1 + axis] + (int)place;
        share[axis] = place - (float)(int)place;
    }

    const long long y = own[3], z = own[2] * y;
    const auto along_x = [&](long long offset) {
        const unsigned char* pair = voxels + own[0] + corner + offset;
        return between(pair[0], pair[1], share[2]);
    };
    const float near = between(along_x(0), along_x(y), share[1]);
    const float level = between(near, between(along_x(z), along_x(z + y), share[1]), share[0]);

    const float* window = windows + 3 * patch;
    patches[2ll * at] = min(level * window[0], 2.0f) - 0.5f;
    patches[2ll * at + 1] = max(level - window[1], 0.0f) * window[2] - 0.5f;
}
