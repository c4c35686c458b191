# fnd compare --config configs/compare/hnn_ablations.yaml --run_dir runs/hnn-ablations-trial --scale_down
# As in HNN's paper, each module removed and each alone. The last row trains without the composite loss.
detectors:
  HNN: {class_path: HNN, init_args: &paper {patience: 10}}
  no-RNN: {class_path: HNN, init_args: {<<: *paper, rnn: false}}
  no-CNN: {class_path: HNN, init_args: {<<: *paper, cnn: false}}
  no-attention: {class_path: HNN, init_args: {<<: *paper, attention: false}}
  RNN-alone: {class_path: HNN, init_args: {<<: *paper, cnn: false, attention: false}}
  CNN-alone: {class_path: HNN, init_args: {<<: *paper, rnn: false, attention: false}}
  attention-alone: {class_path: HNN, init_args: {<<: *paper, rnn: false, cnn: false}}
  plain-loss: {class_path: HNN, init_args: {<<: *paper, adversarial: false}}
corpora:
  politifact: {config: configs/data/politifact.yaml, init_args: {ratios: [6, 2, 2]}}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
trainer: {max_epochs: 190}
show: [accuracy, precision, recall, f1]
