# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/ihoa.yaml
# Improved hippopotamus optimisation. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: IHOA
        budget: 30
