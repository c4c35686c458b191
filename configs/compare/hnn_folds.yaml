# fnd compare --config configs/compare/hnn_folds.yaml --run_dir runs/hnn-folds
# The five forward-in-time folds of HNN's paper, beside the baseline.
detectors:
  HNN: {class_path: HNN, init_args: {patience: 10}, trainer: {max_epochs: 190}}
  TfidfLinear: TfidfLinear
corpora:
  buzzfeed: {config: configs/data/buzzfeed.yaml, init_args: {split: chronological, ratios: [6, 2, 2]}}
folds: 5
show: [accuracy, precision, recall, f1]
