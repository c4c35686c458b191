# fnd compare --config configs/compare/ihoa.yaml --run_dir runs/ihoa-trial --scale_down
# The protocol of "An Improved Hippopotamus Optimization Algorithm with Trend-Aware Mechanism for Fake Information
# Detection": three million trainings without --scale_down. The paper keeps one split; here each seed has its own.
# For its GloVe on PolitiFact, give a copy of the detector `init_args: {vectors: glove.6B.300d.txt}`.
detectors:
  CNNBiLSTM: {class_path: CNNBiLSTM, init_args: {patience: 10}, trainer: {max_epochs: 100}}
  BERT: {class_path: BERT, init_args: {trained_layers: all}, searches: [none]}
  RoBERTa: {class_path: RoBERTa, init_args: {trained_layers: all}, searches: [none]}
searches:
  IHOA: {algorithm: {class_path: IHOA, init_args: {population: 50, memory: 5}}, budget: &budget 5000}
  none: null
  random: {algorithm: RandomSearch, budget: *budget}
  Bayesian: {algorithm: BayesianOptimization, budget: *budget}
  TPE: {algorithm: TPE, budget: *budget}
  Hyperband: {algorithm: Hyperband, budget: *budget}
  GWO: {algorithm: {class_path: GWO, init_args: &swarm {population: 50}}, budget: *budget}
  WOA: {algorithm: {class_path: WOA, init_args: *swarm}, budget: *budget}
  BWO: {algorithm: {class_path: BWO, init_args: *swarm}, budget: *budget}
  BKA: {algorithm: {class_path: BKA, init_args: *swarm}, budget: *budget}
  HOA: {algorithm: {class_path: HOA, init_args: *swarm}, budget: *budget}
corpora:
  politifact: {config: configs/data/politifact.yaml, init_args: {split: random}}
  weibo21: {config: configs/data/weibo21.yaml, init_args: {split: random}}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
reference: IHOA
show: [accuracy, precision, recall, f1]
