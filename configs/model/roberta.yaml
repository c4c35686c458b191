# fnd fit --config configs/data/politifact.yaml --config configs/model/roberta.yaml
# The top layer of RoBERTa, or of XLM-RoBERTa if the corpus is not English, which a CPU can afford.
# On a GPU, add --model.trained_layers all. `fnd fit --model.help RoBERTa` lists every argument.
model:
  class_path: fnd.models.RoBERTa
