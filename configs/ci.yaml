# The default method with the smallest classifiers: for tests, not for real screening.
base: default
unpack:
  working_voxel_mm: 4
predict:
  folds: 3
  most_segments: 300
  xgboost:
    rounds: 100
    learning_rate: 0.15
  hive_cote:
    members: [time_series_forest, rise]
    trees: 10
repack:
  network_steps: 30
