// Keep every step-th voxel along each axis, as a mean of its neighbours with weights that fall off
// linearly to 0 at the next kept voxel. Beyond the volume lies level 0. Means below `lowest` become
// 0, and the rest have their last two bits set, which makes the result compress well.
// One thread per kept voxel. A thread writes only its own: no atomics.
#include "threads.cuh"

__device__ inline unsigned weight_at(long long offset, long long step) {
    return (unsigned)(step - (offset < 0 ? -offset : offset));
}

extern "C" __global__ void shrink_volume(
    const unsigned char* volume,  // [nz, ny, nx]
    unsigned char* small,         // each side divided by its step, rounded up
    long long nz,
    long long ny,
    long long nx,
    long long step_z,             // at most 8, so that the sums fit
    long long step_y,
    long long step_x,
    unsigned lowest)
{
    const long long mz = (nz - 1) / step_z + 1, my = (ny - 1) / step_y + 1, mx = (nx - 1) / step_x + 1;
    const long long at = thread_number();
    if (at >= mz * my * mx) return;
    const long long z0 = at / mx / my * step_z, y0 = at / mx % my * step_y, x0 = at % mx * step_x;

    unsigned sum = 0;
    for (long long z = max(z0 - step_z + 1, 0LL); z < min(z0 + step_z, nz); ++z)
        for (long long y = max(y0 - step_y + 1, 0LL); y < min(y0 + step_y, ny); ++y) {
            const unsigned of_row = weight_at(z - z0, step_z) * weight_at(y - y0, step_y);
            for (long long x = max(x0 - step_x + 1, 0LL); x < min(x0 + step_x, nx); ++x)
                sum += of_row * weight_at(x - x0, step_x) * volume[(z * ny + y) * nx + x];
        }
    const unsigned cell = (unsigned)(step_z * step_y * step_x), mean = sum / (cell * cell);
    small[at] = mean < lowest ? 0 : mean | 3;
}
