# fnd compare --config configs/compare/searches.yaml --run_dir runs/searches --path politifact=data/politifact
# Does tuning help, and does IHOA beat random search at the same budget? Small enough for a laptop.
detectors: [TfidfLinear]
searches:
  none: null
  random: {algorithm: RandomSearch, budget: 8}
  ihoa: {algorithm: IHOA, budget: 8}
corpora:
  politifact: configs/data/politifact.yaml
seeds: [0, 1]
