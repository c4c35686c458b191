# fnd compare --config configs/compare/hnn.yaml --run_dir runs/hnn-trial --scale_down
# The protocol of "News dissemination false information detection algorithms based on intelligent information
# processing and hybrid networks": 6:2:2, ten repeats, Chinese, Spanish and the shuffled-label control.
# The paper splits by date. Only BuzzFeed allows that: PolitiFact's latest articles are nearly all fake, and the
# others have no dates, so they are split by groups. The graph rivals need: pip install '.[graph]'
detectors:
  HNN: {class_path: HNN, init_args: &patient {patience: 10}}
  DSC: DSC
  RGCN: {class_path: RGCN, init_args: *patient}
  RGT: {class_path: RGT, init_args: *patient}
  GAT: {class_path: GAT, init_args: *patient}
  SGC: {class_path: SGC, init_args: *patient}
corpora:
  buzzfeed: {config: configs/data/buzzfeed.yaml, init_args: {split: chronological, ratios: [6, 2, 2]}}
  politifact: {config: configs/data/politifact.yaml, init_args: &grouped {split: grouped, ratios: [6, 2, 2]}}
  gossipcop: {config: configs/data/gossipcop.yaml, init_args: *grouped}
  liar: {config: configs/data/liar.yaml, init_args: *grouped}
  weibo21: {config: configs/data/weibo21.yaml, init_args: *grouped}
  spanish: {config: configs/data/spanish.yaml, init_args: *grouped}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
trainer: {max_epochs: 190}
shuffled: [politifact]
show: [accuracy, precision, recall, f1]
