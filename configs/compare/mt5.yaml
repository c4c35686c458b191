# fnd compare --config configs/compare/mt5.yaml --run_dir runs/mt5-trial --scale_down rows=100
# The protocol of "Hybrid optimization driven fake news detection using reinforced transformer models": each corpus
# at 60:40, and both together at 70:30 and 80:20. A tenth of the training share validates. It describes no repeats.
detectors:
  MT5: {class_path: MT5, searches: [PSODO]}
  CNN: {class_path: CNN, searches: [none]}
  LSTM: {class_path: LSTM, searches: [none]}
  CNNLSTM: {class_path: CNNLSTM, searches: [none]}
  ELM: {class_path: ELM, searches: [none]}
  Autoencoder: {class_path: Autoencoder, searches: [none]}
  DBN: {class_path: DBN, searches: [none]}
searches:
  PSODO: {algorithm: PSODO, budget: 30}  # trials of PPO; the paper gives no number
  none: null
corpora:
  dgm4: {config: configs/data/dgm4.yaml, init_args: {ratios: [54, 6, 40]}}
  fakeddit: {config: configs/data/fakeddit.yaml, init_args: {split: random, ratios: [54, 6, 40]}}
  both-70: configs/papers/psodo_mt5_joined.yaml
  both-80: {config: configs/papers/psodo_mt5_joined.yaml, init_args: {ratios: [72, 8, 20]}}
show: [accuracy, precision, recall, f1, auc, kappa, specificity, loss]
