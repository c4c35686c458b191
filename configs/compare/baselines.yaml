# fnd compare --config configs/compare/baselines.yaml --run_dir runs/baselines --path Weibo21=data/weibo21
# The two baselines, with near-duplicates let across the split (random) and kept on one side (grouped).
# --path Weibo21=null downloads the authors' files instead.
detectors: [TfidfLinear, CNNBiLSTM]
corpora:
  weibo21-random:
    class_path: fnd.data.Weibo21
    init_args: {path: data/weibo21, split: random}
  weibo21-grouped:
    class_path: fnd.data.Weibo21
    init_args: {path: data/weibo21, split: grouped}
seeds: [0, 1, 2]
