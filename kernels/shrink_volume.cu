// Keep every step-th voxel along each axis, as a mean of its neighbours with weights that fall off
// linearly to 0 at the next kept voxel. Beyond the volume lies level 0. Means below `lowest` become
// 0, and the rest have their last two bits set, which makes the result compress well.
// One thread per kept voxel. A thread writes only its own, and raises flags.
#include "threads.cuh"

__device__ inline unsigned weight_at(int offset, int step) { return step - max(offset, -offset); }

extern "C" __global__ void shrink_volume(
    const unsigned char* volume,  // [nz, ny, nx]
    unsigned char* small,         // [mz, my, mx]: each side divided by its step, rounded up
    unsigned char* occupied,      // [mz + my + mx], starts at 0: the z, y and x that hold anything
    int nz,
    int ny,
    int nx,
    int step_z,                   // at most 8, so that the sums fit
    int step_y,
    int step_x,
    unsigned lowest)
{
    const unsigned mz = (nz - 1) / step_z + 1, my = (ny - 1) / step_y + 1, mx = (nx - 1) / step_x + 1;
    if (thread_number() >= mz * my * mx) return;
    const unsigned at = thread_number(), k = at / mx / my, j = at / mx % my, i = at % mx;
    const int z0 = k * step_z, y0 = j * step_y, x0 = i * step_x;

    unsigned sum = 0;
    for (int z = max(z0 - step_z + 1, 0); z < min(z0 + step_z, nz); ++z)
        for (int y = max(y0 - step_y + 1, 0); y < min(y0 + step_y, ny); ++y) {
            const unsigned of_row = weight_at(z - z0, step_z) * weight_at(y - y0, step_y);
            for (int x = max(x0 - step_x + 1, 0); x < min(x0 + step_x, nx); ++x)
                sum += of_row * weight_at(x - x0, step_x) * volume[(z * ny + y) * nx + x];
        }
    const unsigned cell = step_z * step_y * step_x, mean = sum / (cell * cell);
    small[at] = mean < lowest ? 0 : mean | 3;
    if (mean < lowest) return;
    raise_flag(occupied + k);
    raise_flag(occupied + mz + j);
    raise_flag(occupied + mz + my + i);
}
