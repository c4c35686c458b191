# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/sto.yaml
# Sea turtle foraging. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: STO
        budget: 30
