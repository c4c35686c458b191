# fnd fit --config configs/demo.yaml --config configs/logger/wandb.yaml
# Run `wandb login` first, or set WANDB_MODE=offline.
trainer:
  logger:
    class_path: lightning.pytorch.loggers.WandbLogger
    init_args:
      project: fnd
