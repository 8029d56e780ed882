"""Notice scans that were misread, or in which a device could be missed."""
