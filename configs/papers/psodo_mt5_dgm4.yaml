# fnd fit --config configs/papers/psodo_mt5_dgm4.yaml --data.path data/dgm4
# The DGM4 experiment of "Hybrid optimization driven fake news detection using reinforced transformer models".
# It splits 60:40, and a tenth of the training share validates. For 70:30 or 80:20, set --data.ratios to
# '[63, 7, 30]' or '[72, 8, 20]'. The paper's rate is --model.lr 1.5e-5. Without the images, add --model.images false.
data:
  class_path: fnd.data.DGM4
  init_args:
    path: data/dgm4
    split: grouped  # a random split would put a photograph in training and its manipulation in the test
    ratios: [54, 6, 40]
model:
  class_path: fnd.models.MT5
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: PSODO
        budget: 30  # trials of PPO; the paper gives no number
