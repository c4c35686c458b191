# fnd fit --config configs/data/fakeddit.yaml --config configs/model/mt5.yaml
# Three phases, then PPO. Images are read if the corpus names any; --model.images false reads the text alone.
# For English on a CPU, add --model.backbone google/flan-t5-small. `fnd fit --model.help MT5` lists every argument.
model:
  class_path: fnd.models.MT5
