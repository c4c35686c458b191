"""A reader for each published corpus."""
