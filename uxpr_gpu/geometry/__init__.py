"""Boxes and regions of voxels, which all stages share."""
