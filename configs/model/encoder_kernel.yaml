# fnd fit --config configs/data/weibo21.yaml --config configs/model/encoder_kernel.yaml
# A kernel machine on a frozen encoder. `fnd fit --model.help EncoderKernel` lists every argument.
model:
  class_path: fnd.models.EncoderKernel
