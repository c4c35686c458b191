"""A detector as one ONNX file, whose metadata holds the threshold and what is needed to featurize."""
