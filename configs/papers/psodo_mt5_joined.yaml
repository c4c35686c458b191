# fnd fit --config configs/papers/psodo_mt5_joined.yaml
# DGM4 and Fakeddit as one corpus, as in
# "Hybrid optimization driven fake news detection using reinforced transformer models".
# It splits 70:30, and a tenth of the training share validates. For 80:20, add --data.ratios '[72, 8, 20]'.
data:
  class_path: fnd.data.Joined
  init_args:
    corpora:
      - class_path: fnd.data.DGM4
        init_args: {path: data/dgm4}
      - class_path: fnd.data.Fakeddit
        init_args: {path: data/fakeddit}
    ratios: [63, 7, 30]
model:
  class_path: fnd.models.MT5
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: PSODO
        budget: 30  # trials of PPO; the paper gives no number
