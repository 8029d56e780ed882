# The method of "Detecting Electric Devices in 3D Images of Bags".
unpack:
  offset_hu: 1024
  level_hu: 16
  scales: [4000, 20575, 105830, 544357, 2800000]
  reference_voxel_mm3: 1.2
  kind: M
  changes: absolute
labels:
  classes: two
  rule: overlap
predict:
  classifiers: [hive_cote]
  features: [histogram]
  weights: accuracy
  specificity: 0.973
  # About the paper's share of electrical segments, and their odds are left as they are.
  others_per_electrical: 8
  # Sized by what they gain; see docs/accuracy.md.
  hive_cote:
    members: [elastic_ensemble, boss, rise, time_series_forest, shapelet_transform]
    trees: 200
    boss_candidates: 30
    boss_members: 15
    shapelet_candidates: 1000
    shapelets: 200
    elastic_options: 3
    elastic_references: 600
    elastic_bins: 16
repack:
  method: votes
