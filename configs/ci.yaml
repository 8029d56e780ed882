# The default method with the smallest classifiers: for tests and the demo, not for real screening.
base: default
predict:
  folds: 2
  xgboost:
    rounds: 100
  hive_cote:
    members: [time_series_forest, rise]
    trees: 10
