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
  threshold: 0.5
  hive_cote:
    members: [elastic_ensemble, boss, rise, time_series_forest, shapelet_transform]
    trees: 200
    boss_candidates: 250
    boss_members: 50
    shapelet_candidates: 10000
    shapelets: 1000
    # The paper's Elastic Ensemble tries 100 options on every segment, which would take weeks.
    elastic_options: 5
    elastic_references: 40
    elastic_bins: 256
repack:
  method: votes
