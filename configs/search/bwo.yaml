# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/bwo.yaml
# Beluga whale optimisation. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: BWO
        budget: 30
