// Resample a volume of levels to another grid. Levels are turned into densities, averaged with
// weights that are a product of one for each axis, and turned back. The sums are exact integers.
// One thread per new voxel. A thread writes only its own.
#include "threads.cuh"

constexpr unsigned WEIGHT_BITS = 6;  // The weights of an axis add up to 2 to this power.

extern "C" __global__ void resample_volume(
    const unsigned char* volume,    // [nz, ny, nx]
    unsigned char* resampled,       // [mz, my, mx]
    const int* first,               // [mz + my + mx]: the old position of each new one's first tap
    const unsigned char* weights,   // [mz + my + mx, n_taps]: 0 for any tap beyond the volume
    const unsigned short* density,  // [256], below 2^14 so that the sums fit
    const unsigned char* level,     // [2^14]: of each density
    int n_taps,
    int ny,
    int nx,
    int mz,
    int my,
    int mx)
{
    if (thread_number() >= (long long)mz * my * mx) return;
    const unsigned at = thread_number(), k = at / mx / my, j = mz + at / mx % my;
    const unsigned i = mz + my + at % mx;

    unsigned sum = 0;
    for (int dz = 0; dz < n_taps; ++dz)
        for (int dy = 0; dy < n_taps; ++dy) {
            const unsigned of_row = weights[k * n_taps + dz] * weights[j * n_taps + dy];
            if (of_row == 0) continue;
            const long long row = ((long long)(first[k] + dz) * ny + first[j] + dy) * nx + first[i];
            for (int dx = 0; dx < n_taps; ++dx)
                if (const unsigned weight = weights[i * n_taps + dx])
                    sum += of_row * weight * density[volume[row + dx]];
        }
    resampled[at] = level[sum >> 3 * WEIGHT_BITS];
}
