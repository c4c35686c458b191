# fnd fit --config configs/data/files.yaml --model TfidfLinear
# Your own table, folder or zip. docs/data.md lists the settings.
data:
  class_path: fnd.data.Files
  init_args:
    path: data/news.csv
