# fnd compare --config configs/compare/rivals.yaml --run_dir runs/rivals
# Five quick detectors on two small corpora, and the shuffled-label control.
detectors: [TfidfLinear, SVM, KNN, DecisionTree, ELM]
corpora:
  politifact: configs/data/politifact.yaml
  buzzfeed: configs/data/buzzfeed.yaml
seeds: [0, 1, 2, 3, 4, 5]
shuffled: [politifact]
