detectors:
  words: {class_path: TfidfLinear, init_args: {char_ngrams: 0}}
searches:
  none: null
  random: {algorithm: RandomSearch, budget: 2, space: {c: [0.5, 30.0]}}
corpora:
  news: {class_path: Files, init_args: {path: news.csv, split: random}}
seeds: [0, 1]
