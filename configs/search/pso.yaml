# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/pso.yaml
# Particle swarm optimisation. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: PSO
        budget: 30
