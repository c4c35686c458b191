# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/hoa.yaml
# Hippopotamus optimisation. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: HOA
        budget: 30
