"""The voxel work, behind one interface: CuPy on a GPU, Numba on the CPU."""
