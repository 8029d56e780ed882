# What scripts/build_general.py trains the shipped model with.
base: default
unpack:
  # Above 512 HU, so that the levels reach 23,000 HU and tell cells from steel.
  logarithmic_from_level: 96
labels:
  # Its scanners vary more than that already.
  coarse_copy_mm: null
predict:
  xgboost:
    rounds: 450
    depth: 7
    learning_rate: 0.08
repack:
  network_steps: 18000
  network_batch: 128
  network_width: 1.5
