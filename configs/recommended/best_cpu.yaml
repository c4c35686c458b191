# fnd fit --config configs/recommended/best_cpu.yaml --data Files --data.path news.csv
# The best scores found on a CPU. Nearly all the time goes to one pass of a frozen encoder in the corpus's
# language, which is downloaded. The pass is cached, so other splits and seeds take a minute or two.
model:
  class_path: fnd.models.Ensemble
  init_args:
    members:
      - EncoderKernel
      - NBSVM
      - class_path: NBSVM  # a plain SVM that keeps the case
        init_args:
          c: 3.0
          contrast: 0.0
          word_ngrams: 3
          char_ngrams: 5
          cleaning: [unicode, publisher_marks, typography]
    refit: true
