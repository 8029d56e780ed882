# Many scales, linked; XGBoost and HIVE-COTE by weighted vote; and a repack in which a small
# network looks at each suspect segment and learned links group them.
base: paper
unpack:
  scales: [250, 500, 1000, 2000, 4000, 8000, 16000, 32000, 64000, 128000, 256000, 512000, 1024000,
           2048000, 4096000]
  changes: bright
  lowest_level: 24
  working_voxel_mm: 2
labels:
  rule: within
  coarse_copy_mm: 4
predict:
  classifiers: [xgboost, hive_cote]
  features: [levels, surroundings, shape, family]
  weights: likelihood
  gate: true
  threshold: 0.5
  folds: 5
  others_per_electrical: null
  correct_odds: true
  most_segments: 1000
  xgboost:
    rounds: 300
    depth: 5
    learning_rate: 0.07
    column_share: 0.15
    row_share: 0.3
    bins: 48
  hive_cote:
    members: [time_series_forest, shapelet_transform]
    trees: 30
    boss_candidates: 20
    boss_members: 10
    shapelet_candidates: 500
    shapelets: 50
repack:
  method: linked
  network_steps: 3500
  threshold: 0.4
  # Held-out folds learn from fewer bags than the final model, so they overstate its mistakes.
  most_false_per_bag: 0.5
