# fnd fit --config configs/papers/psodo_mt5_fakeddit.yaml --data.path data/fakeddit
# The Fakeddit experiment of "Hybrid optimization driven fake news detection using reinforced transformer models".
# It splits 60:40, and a tenth of the training share validates. The paper also tests a DGM4 model here:
#   fnd test --ckpt_path DGM4_RUN/best.ckpt --data Fakeddit --input data/fakeddit
data:
  class_path: fnd.data.Fakeddit
  init_args:
    path: data/fakeddit
    split: random
    ratios: [54, 6, 40]
model:
  class_path: fnd.models.MT5
trainer:
  callbacks+:
    - class_path: fnd.optim.MetaheuristicSearch
      init_args:
        algorithm: PSODO
        budget: 30  # trials of PPO; the paper gives no number
