# fnd fit --config search.yaml
seed_everything: 0
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks:
  - class_path: fnd.optim.MetaheuristicSearch
    init_args:
      algorithm:
        class_path: fnd.optim.RandomSearch
        init_args:
          population: null
      budget: 2
      workers: 0
      space:
        dropout:
        - 0.1
        - 0.2
        - 0.3
      monitor: null
      mode: null
      prune: true
      time_limit: null
      refit: false
      seed: null
      directory: null
      threads: 1
      gpus: null
      ray: null
  fast_dev_run: false
  max_epochs: 4
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_checkpointing: false
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: fnd.models.CNNBiLSTM
  init_args:
    filters: 2
    widths:
    - 3
    - 4
    - 5
    lstm_units: 2
    dense_units: 4
    dropout: 0.5
    lr: 0.03
    weight_decay: 0.0001
    batch_size: 8
    patience: 9
    monitor: null
    class_weight: auto
    threshold: null
    cleaning:
    - unicode
    - publisher_marks
    - typography
    - lowercase
    ignore_words: []
    max_tokens: 256
    min_count: 2
    embedding_size: 4
    word2vec_epochs: 5
    vectors: null
data:
  class_path: fnd.data.Files
  init_args:
    path: news.csv
    text_column: null
    label_column: null
    fake_label: null
    real_label: null
    ignore_labels: null
    encoding: null
    title_column: null
    id_column: null
    date_column: null
    source_column: null
    domain_column: null
    language_column: null
    group_column: null
    image_column: null
    day_first: null
    sheet: null
    split: null
    split_seed: 0
    ratios:
    - 0.7
    - 0.1
    - 0.2
    folds: null
    fold: 0
    hold_out: null
    drop_containing: null
    match_lengths: false
    fit_on_validation: false
    max_rows: null
data_fingerprint: 0d0c3b68-703cae19913bab349a7ff23dfa9a91c5
chosen_defaults: null
