"""What the detectors on pretrained transformers share."""
