# fnd fit --config configs/papers/mt5_dgm4_cross_source.yaml --data.path data/dgm4
# The cross-source protocol of "Hybrid optimization driven fake news detection using reinforced transformer
# models": train on one publisher, here the BBC, and test on the other three. Change `hold_out` to train on
# another. For minutes on a CPU, add
#   --data.max_rows 2000 --model.images false --model.phase_epochs '[1, 1, 1]' --model.backbone google/flan-t5-small
data:
  class_path: fnd.data.DGM4
  init_args:
    path: data/dgm4
    split: source
    hold_out: [guardian, usa_today, washington_post]
model:
  class_path: fnd.models.MT5
