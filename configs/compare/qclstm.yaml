# fnd compare --config configs/compare/qclstm.yaml --run_dir runs/qclstm-trial --scale_down
# The protocol of "Optimal Quad Channel Long Short-Term Memory Based Fake News Classification on English Corpus":
# one run at 70:30, of which a tenth of the training share validates. The budget is ours, as is the row without it.
# For its GloVe, give QCLSTM `init_args: {vectors: glove.6B.100d.txt}`.
detectors:
  QCLSTM: QCLSTM
  RandomForest: {class_path: RandomForest, searches: [none]}
  AdaBoost: {class_path: AdaBoost, searches: [none]}
  DecisionTree: {class_path: DecisionTree, searches: [none]}
  CNN: {class_path: CNN, searches: [none]}
  RNN: {class_path: RNN, searches: [none]}
  CNNLSTM: {class_path: CNNLSTM, searches: [none]}  # for the paper's CNN-RNN
searches:
  QOSPO: {algorithm: QOSPO, budget: 100}
  none: null
corpora:
  isot: {config: configs/data/isot.yaml, init_args: {split: random, ratios: [63, 7, 30]}}
show: [accuracy, precision, recall, f1, jaccard]
