# fnd fit --config configs/demo.yaml
# A small search on an invented, model-labelled sample. It shows the workflow; its score means nothing.
# Run it from the top folder of a clone.
data:
  class_path: fnd.data.Files
  init_args:
    path: examples/invented_news.csv
    ratios: [0.6, 0.2, 0.2]
model:
  class_path: fnd.models.CNNBiLSTM
  init_args:
    embedding_size: 50
    batch_size: 8
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: IHOA
        budget: 12
        space:
          filters: [16, 32, 64]
          lstm_units: [16, 32, 128]
          dropout: {uniform: [0.2, 0.6]}
          lr: {log_uniform: [1.0e-3, 1.0e-2]}
