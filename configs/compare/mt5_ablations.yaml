# fnd compare --config configs/compare/mt5_ablations.yaml --run_dir runs/mt5-ablations-trial --scale_down rows=100
# What each part of mT5's method adds: PSODO against its two parents and no search, then no PPO and no images.
detectors:
  MT5: MT5
  no-PPO: {class_path: MT5, init_args: {ppo: false}, searches: [none]}
  no-images: {class_path: MT5, init_args: {images: false}, searches: [none]}
searches:
  none: null
  PSODO: {algorithm: PSODO, budget: &budget 30}
  PSO: {algorithm: PSO, budget: *budget}
  DO: {algorithm: DO, budget: *budget}
corpora:
  fakeddit: {config: configs/data/fakeddit.yaml, init_args: {split: random, ratios: [54, 6, 40]}}
show: [accuracy, precision, recall, f1, auc]
