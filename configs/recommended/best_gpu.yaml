# fnd fit --config configs/recommended/best_gpu.yaml --data Files --data.path news.csv
# NOT YET RUN ON A GPU, so it has no score and may not beat best_cpu.yaml. It adds two fully fine-tuned encoders
# to that ensemble, and the validation split decides how much they count. On a CPU it would take many hours.
model:
  class_path: fnd.models.Ensemble
  init_args:
    members:
      - {class_path: RoBERTa, init_args: {trained_layers: all, max_tokens: 512}}
      - {class_path: BERT, init_args: {trained_layers: all, max_tokens: 512}}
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
