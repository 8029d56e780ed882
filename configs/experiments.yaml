# The paper's method with all of its classifiers, sized so that `uxpr evaluate` takes under an hour.
base: paper
predict:
  classifiers: [nearest_neighbour, random_forest, rotation_forest, xgboost, hesca, hive_cote]
  folds: 2
  held_out_segments: 1000
  others_per_electrical: 3
  forests:
    random_trees: 100
    rotation_trees: 50
  hive_cote:
    trees: 50
    boss_candidates: 20
    boss_members: 10
    shapelet_candidates: 300
    shapelets: 50
    elastic_references: 200
