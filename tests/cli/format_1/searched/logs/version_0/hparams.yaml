batch_size: 8
class_weight: auto
cleaning:
- unicode
- publisher_marks
- typography
- lowercase
data:
  class_path: fnd.data.Files
  init_args:
    date_column: null
    day_first: null
    domain_column: null
    drop_containing: null
    encoding: null
    fake_label: null
    fit_on_validation: false
    fold: 0
    folds: null
    group_column: null
    hold_out: null
    id_column: null
    ignore_labels: null
    image_column: null
    label_column: null
    language_column: null
    match_lengths: false
    max_rows: null
    path: news.csv
    ratios:
    - 0.7
    - 0.1
    - 0.2
    real_label: null
    sheet: null
    source_column: null
    split: null
    split_seed: 0
    text_column: null
    title_column: null
dense_units: 4
detector: CNNBiLSTM
dropout: 0.5
embedding_size: 4
filters: 2
ignore_words: []
lr: 0.03
lstm_units: 2
max_tokens: 256
min_count: 2
monitor: null
patience: 9
seed: 0
threshold: null
trainer:
  accelerator: auto
  accumulate_grad_batches: 1
  barebones: false
  benchmark: null
  callbacks:
  - class_path: fnd.optim.MetaheuristicSearch
    init_args:
      algorithm:
        class_path: fnd.optim.RandomSearch
        init_args:
          population: null
      budget: 2
      directory: null
      gpus: null
      mode: null
      monitor: null
      prune: true
      ray: null
      refit: false
      seed: null
      space:
        dropout:
        - 0.1
        - 0.2
        - 0.3
      threads: 1
      time_limit: null
      workers: 0
  check_val_every_n_epoch: 1
  default_root_dir: null
  detect_anomaly: false
  deterministic: null
  devices: 1
  enable_autolog_hparams: true
  enable_checkpointing: false
  enable_model_summary: false
  enable_progress_bar: null
  fast_dev_run: false
  gradient_clip_algorithm: null
  gradient_clip_val: null
  inference_mode: true
  limit_predict_batches: null
  limit_test_batches: null
  limit_train_batches: null
  limit_val_batches: null
  log_every_n_steps: 1
  logger: null
  max_epochs: 4
  max_steps: -1
  max_time: null
  min_epochs: null
  min_steps: null
  model_registry: null
  num_nodes: 1
  num_sanity_val_steps: 0
  overfit_batches: 0.0
  plugins: null
  precision: null
  profiler: null
  reload_dataloaders_every_n_epochs: 0
  strategy: auto
  sync_batchnorm: false
  use_distributed_sampler: true
  val_check_interval: null
vectors: null
weight_decay: 0.0001
widths:
- 3
- 4
- 5
word2vec_epochs: 5
