# fnd fit --config configs/data/kaggle_fake_news.yaml --model TfidfLinear
# The Kaggle competition "fake-news". Its test.csv has no labels, so the test split is cut from train.csv.
data:
  class_path: fnd.data.Files
  init_args:
    path: data/kaggle_fake_news/train.csv
    label_column: label
    fake_label: 1
