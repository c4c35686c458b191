# fnd compare --config configs/compare/dbn.yaml --run_dir runs/dbn-trial --scale_down
# The protocol of "Natural Language Processing with Optimal Deep Learning Based Fake News Classification": three
# runs. It states no split or budget, so those are ours, as are the ablations: no search, and no pre-training.
# For its GloVe, add `vectors: glove.6B.50d.txt` to the DBN's arguments. XGBoost needs: pip install '.[xgboost]'
detectors:
  DBN: {class_path: DBN, init_args: &paper {embedding_size: 50, patience: 10}, trainer: &long {max_epochs: 100}}
  no-pretraining: {class_path: DBN, init_args: {<<: *paper, rbm_epochs: 0}, trainer: *long, searches: [none]}
  KNN: {class_path: KNN, searches: [none]}
  LogisticRegression: {class_path: LogisticRegression, searches: [none]}
  AdaBoost: {class_path: AdaBoost, searches: [none]}
  XGBoost: {class_path: XGBoost, searches: [none]}
  CNN: {class_path: CNN, searches: [none]}
  BiLSTM: {class_path: BiLSTM, searches: [none]}
searches:
  STO: {algorithm: STO, budget: 100}
  none: null
corpora:
  isot: {config: configs/data/isot.yaml, init_args: {split: random}}
  kaggle: {config: configs/data/kaggle_fake_news.yaml, init_args: {split: random, max_rows: 2000}}
seeds: [0, 1, 2]
show: [accuracy, precision, recall, f1]
