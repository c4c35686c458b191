# fnd compare --config configs/compare/results.yaml --run_dir runs/results --only weibo21 --only CNNBiLSTM
# The table in docs/results.md. Each corpus comes with the split that the papers use, and with near-duplicates grouped.
detectors:
  TfidfLinear: {class_path: TfidfLinear, seeds: 3, searches: [none]}
  fastest: {config: configs/recommended/fastest.yaml, seeds: 3, searches: [none]}
  best_cpu: {config: configs/recommended/best_cpu.yaml, searches: [none]}
  CNNBiLSTM: {class_path: CNNBiLSTM, seeds: 3}
  CNNBiLSTM from MiniLM:
    class_path: CNNBiLSTM
    init_args: {vectors: "hub:sentence-transformers/all-MiniLM-L6-v2"}
    seeds: 3
    corpora: [politifact, politifact_grouped]
  HNN: {class_path: HNN, seeds: 3, searches: [none]}
  QCLSTM: {class_path: QCLSTM, seeds: 3, searches: [none]}
  DBN: {class_path: DBN, seeds: 3, searches: [none]}
  CNN: {class_path: CNN, seeds: 3, searches: [none], corpora: &main [weibo21, weibo21_grouped, politifact, politifact_grouped]}
  RNN: {class_path: RNN, seeds: 3, searches: [none], corpora: *main}
  LSTM: {class_path: LSTM, seeds: 3, searches: [none], corpora: *main}
  BiLSTM: {class_path: BiLSTM, seeds: 3, searches: [none], corpora: *main}
  CNNLSTM: {class_path: CNNLSTM, seeds: 3, searches: [none], corpora: *main}
  Autoencoder: {class_path: Autoencoder, seeds: 3, searches: [none], corpora: *main}
  SGC: {class_path: SGC, seeds: 3, searches: [none], corpora: *main}
  GAT: {class_path: GAT, seeds: 3, searches: [none], corpora: *main}
  RGCN: {class_path: RGCN, seeds: 3, searches: [none], corpora: *main}
  RGT: {class_path: RGT, seeds: 3, searches: [none], corpora: *main}
  BERT: {class_path: BERT, seeds: 1, searches: [none], corpora: [weibo21, weibo21_grouped, weibo21_official, politifact, politifact_grouped]}
  RoBERTa: {class_path: RoBERTa, seeds: 3, searches: [none], corpora: *main}
  MT5:
    class_path: MT5
    init_args: {backbone: google/flan-t5-small, phase_epochs: [2, 1, 1]}
    seeds: 1
    searches: [none]
    corpora: [politifact, politifact_grouped]
  LogisticRegression: {class_path: LogisticRegression, seeds: 3, searches: [none], corpora: *main}
  SVM: {class_path: SVM, seeds: 3, searches: [none], corpora: *main}
  KNN: {class_path: KNN, seeds: 3, searches: [none], corpora: *main}
  DecisionTree: {class_path: DecisionTree, seeds: 3, searches: [none], corpora: *main}
  RandomForest: {class_path: RandomForest, seeds: 3, searches: [none], corpora: *main}
  AdaBoost: {class_path: AdaBoost, seeds: 3, searches: [none], corpora: *main}
  XGBoost: {class_path: XGBoost, seeds: 3, searches: [none], corpora: *main}
  ELM: {class_path: ELM, seeds: 3, searches: [none], corpora: *main}
  DSC: {class_path: DSC, seeds: 3, searches: [none], corpora: *main}
searches:
  none: null
  IHOA: configs/search/ihoa.yaml
corpora:
  weibo21: {config: configs/data/weibo21.yaml, init_args: {split: random}}
  weibo21_grouped: {config: configs/data/weibo21.yaml, init_args: {split: grouped}}
  politifact: {config: configs/data/politifact.yaml, init_args: {split: random}}
  politifact_grouped: {config: configs/data/politifact.yaml, init_args: {split: grouped}}
  isot: {config: configs/data/isot.yaml, init_args: {split: random}}
  isot_grouped: {config: configs/data/isot.yaml, init_args: {split: grouped}}
  liar: {config: configs/data/liar.yaml, init_args: {split: official}}
  liar_grouped: {config: configs/data/liar.yaml, init_args: {split: grouped}}
  gossipcop: {config: configs/data/gossipcop.yaml, init_args: {split: random}}
  gossipcop_grouped: {config: configs/data/gossipcop.yaml, init_args: {split: grouped}}
  buzzfeed: {config: configs/data/buzzfeed.yaml, init_args: {split: random}}
  buzzfeed_grouped: {config: configs/data/buzzfeed.yaml, init_args: {split: grouped}}
  weibo21_official: {config: configs/data/weibo21.yaml, init_args: {split: official}}
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
reference: TfidfLinear
reports: none
