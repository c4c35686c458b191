# fnd fit --config configs/data/weibo21.yaml --config configs/model/bert.yaml
# The top layer of a BERT in the corpus's language, which a CPU can afford.
# On a GPU, add --model.trained_layers all. `fnd fit --model.help BERT` lists every argument.
model:
  class_path: fnd.models.BERT
