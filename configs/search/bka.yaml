# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/bka.yaml
# Black-winged kite algorithm. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: BKA
        budget: 30
