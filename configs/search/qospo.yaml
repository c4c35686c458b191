# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/qospo.yaml
# Quasi-oppositional sandpiper optimiser. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: QOSPO
        budget: 30
