# fnd fit --config configs/data/weibo21.yaml --config configs/model/xgboost.yaml
# `fnd fit --model.help XGBoost` lists every argument.
# It needs the extra: pip install '.[xgboost]'
model:
  class_path: fnd.models.XGBoost
