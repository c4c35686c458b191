# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/gwo.yaml
# Grey wolf optimiser. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: GWO
        budget: 30
