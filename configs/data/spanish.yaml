# fnd fit --config configs/data/spanish.yaml --model TfidfLinear
# The Spanish Fake News Corpus: train.xlsx, development.xlsx and test.xlsx, which give the official split.
data:
  class_path: fnd.data.Files
  init_args:
    path: data/spanish
    label_column: Category
    fake_label: [Fake, false]  # test.xlsx has boolean cells
    real_label: true
