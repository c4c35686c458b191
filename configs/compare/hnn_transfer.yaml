# fnd compare --config configs/compare/hnn_transfer.yaml --run_dir runs/hnn-transfer-trial --scale_down
# The cross-source and cross-topic tests of HNN's paper. Weibo21 has the topics: it is trained on politics (政治)
# and tested on its other eight. GAT needs: pip install '.[graph]'
detectors:
  HNN: {class_path: HNN, init_args: &patient {patience: 10}}
  GAT: {class_path: GAT, init_args: *patient}
corpora:
  politifact:
    config: configs/data/politifact.yaml
    init_args: {ratios: &ratios [6, 2, 2]}
    test_on: [buzzfeed, liar]
  buzzfeed:
    config: configs/data/buzzfeed.yaml
    init_args: {ratios: *ratios}
    test_on: [politifact, liar]
  liar: {config: configs/data/liar.yaml, train: false}
  weibo21-politics:
    config: configs/data/weibo21.yaml
    init_args: {ratios: *ratios, only_domains: 政治}
    test_on: domains
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
trainer: {max_epochs: 190}
show: [accuracy, precision, recall, f1]
