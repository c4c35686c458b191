"""From rows of text to a network's input."""

from fnd.features.base import Encoded, Featurizer
from fnd.features.cleaning import DEFAULT_CLEANING, Cleaner
from fnd.features.sequences import Tokens, WordSequences
from fnd.features.tfidf import Tfidf

__all__ = ["DEFAULT_CLEANING", "Cleaner", "Encoded", "Featurizer", "Tfidf", "Tokens", "WordSequences"]
