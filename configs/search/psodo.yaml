# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/psodo.yaml
# Particle swarm and dandelion hybrid. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: PSODO
        budget: 30
