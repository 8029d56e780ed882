"""The stock labelling that `scripts/gpu_check` compares with."""
