"""From rows of text to a network's input."""

from fnd.features.base import Encoded, Featurizer
from fnd.features.cleaning import DEFAULT_CLEANING, Cleaner
from fnd.features.graph import Graph, TextGraph
from fnd.features.marks import Mark
from fnd.features.numbers import WithNumbers
from fnd.features.sequences import MeanVectors, Tokens, WordSequences
from fnd.features.tfidf import Tfidf

__all__ = [
    "DEFAULT_CLEANING",
    "Cleaner",
    "Encoded",
    "Featurizer",
    "Graph",
    "Mark",
    "MeanVectors",
    "TextGraph",
    "Tfidf",
    "Tokens",
    "WithNumbers",
    "WordSequences",
]
