"""Screen an archive with Dask, and account for every scan."""
