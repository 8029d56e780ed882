# XGBoost and HIVE-COTE together, by weighted vote.
base: paper
predict:
  classifiers: [xgboost, hive_cote]
  others_per_electrical: 3
  hive_cote:
    members: [boss, rise, time_series_forest, shapelet_transform]
    trees: 50
    boss_candidates: 25
    boss_members: 10
    shapelet_candidates: 500
    shapelets: 50
