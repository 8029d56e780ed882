"""What screening leaves behind: HDF5 files and the run folder that holds them."""
