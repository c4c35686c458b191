# fnd compare --config configs/compare/mt5_transfer.yaml --run_dir runs/mt5-transfer-trial --scale_down rows=100
# As in mT5's paper: train on one of DGM4's publishers and test on each other one; train on DGM4 and test on Fakeddit.
detectors: [MT5]
corpora:
  bbc: {config: &dgm4 configs/data/dgm4.yaml, init_args: {only_sources: bbc}, test_on: sources}
  guardian: {config: *dgm4, init_args: {only_sources: guardian}, test_on: sources}
  usa_today: {config: *dgm4, init_args: {only_sources: usa_today}, test_on: sources}
  washington_post: {config: *dgm4, init_args: {only_sources: washington_post}, test_on: sources}
  dgm4: {config: *dgm4, test_on: [fakeddit]}
  fakeddit: {config: configs/data/fakeddit.yaml, train: false}
show: [accuracy, precision, recall, f1, auc]
