# fnd fit --config configs/data/weibo21.yaml --model CNNBiLSTM --config configs/search/random_search.yaml
# Random search. The budget counts trainings.
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: RandomSearch
        budget: 30
