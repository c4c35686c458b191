# fnd compare --config configs/compare/ihoa_ablations.yaml --run_dir runs/ihoa-ablations-trial --scale_down
# IHOA without its Logistic-Tent start (LT), its trend-aware mechanism (TAM) or both, which leaves HOA.
# The mechanism starts after five generations, so a small budget cannot show its effect.
detectors:
  CNNBiLSTM: {class_path: CNNBiLSTM, init_args: {patience: 10}}
searches:
  IHOA:
    algorithm: {class_path: IHOA, init_args: &paper {population: 50, memory: 5}}
    budget: &budget 5000
  no-LT:
    algorithm: {class_path: IHOA, init_args: {<<: *paper, chaotic_init: false}}
    budget: *budget
  no-TAM:
    algorithm: {class_path: IHOA, init_args: {<<: *paper, trend_aware: false}}
    budget: *budget
  neither:
    algorithm: {class_path: IHOA, init_args: {<<: *paper, chaotic_init: false, trend_aware: false}}
    budget: *budget
corpora:
  weibo21: {config: configs/data/weibo21.yaml, init_args: {split: random}}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
trainer: {max_epochs: 100}
show: [accuracy, precision, recall, f1]
