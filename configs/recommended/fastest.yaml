# fnd fit --config configs/recommended/fastest.yaml --data Files --data.path news.csv
# Seconds on a CPU, in any language, with nothing to download: linear models on characters and on words.
model:
  class_path: fnd.models.Ensemble
  init_args:
    members:
      - {class_path: NBSVM, init_args: {word_ngrams: 0, char_ngrams: 3}}
      - {class_path: NBSVM, init_args: {word_ngrams: 2, char_ngrams: 0}}
    refit: true
