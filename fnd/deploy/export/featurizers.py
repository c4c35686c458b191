"""A fitted featurizer as plain data, and back."""

import json
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from fnd.errors import FndError
from fnd.features import Cleaner, Featurizer, Tokens, WordSequences
from fnd.features.characters import Spelled, WordsAndCharacters
from fnd.features.hub import Backbone
from fnd.features.subwords import Subwords
from fnd.features.weighted import WeightedSequences

KINDS: dict[type, str] = {
    WordSequences: "words",
    WeightedSequences: "words",  # its weights are in the network
    WordsAndCharacters: "words_and_characters",
    Subwords: "subwords",
}
INPUTS = ("ids", "lengths", "character_ids", "character_lengths")


def describe(featurizer: Any) -> dict[str, Any]:
    described = {
        "kind": KINDS[type(featurizer)],
        "cleaning": featurizer.cleaner.steps,
        "ignore_words": featurizer.cleaner.ignore_words,
    }
    if isinstance(featurizer, Subwords):
        return described | featurizer.state_dict() | _tokenizer(featurizer)
    described |= {"max_tokens": featurizer.max_tokens, "words": featurizer.words}
    if isinstance(featurizer, WordsAndCharacters):
        described |= {"max_chars": featurizer.max_chars, "alphabet": featurizer.alphabet.tolist()}
    return described


def _tokenizer(featurizer: Subwords) -> dict[str, Any]:
    from tokenizers import Tokenizer

    tokenizer = featurizer.tokenizer
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise FndError(
            f"The tokenizer of {featurizer.backbone.name} is written in Python, so an export cannot hold it. "
            "Use `fnd serve`, or a backbone that has a tokenizer.json."
        )
    portable = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    portable.no_padding()
    portable.enable_truncation(featurizer.limit, direction=tokenizer.truncation_side)
    return {
        "max_tokens": featurizer.limit,
        "special_tokens": tokenizer.all_special_tokens,
        "unknown_token": tokenizer.unk_token,
        "tokenizer": json.loads(portable.to_str()),
    }


def restore(described: dict[str, Any]) -> Featurizer:
    cleaner, max_tokens = Cleaner(described["cleaning"], described["ignore_words"]), described["max_tokens"]
    if described["kind"] == "subwords":
        from tokenizers import Tokenizer
        from transformers import PreTrainedTokenizerFast

        subwords = Subwords(cleaner, Backbone("the export", ""), max_tokens)
        subwords.limit = max_tokens  # with these two set, it never asks for the backbone
        subwords.tokenizer = PreTrainedTokenizerFast(
            tokenizer_object=Tokenizer.from_str(json.dumps(described["tokenizer"])),
            unk_token=described["unknown_token"],
            extra_special_tokens=described["special_tokens"],
        )
        subwords.load_state_dict(described)
        return subwords
    words = WordSequences(cleaner, max_tokens)
    if described["kind"] == "words_and_characters":
        words = WordsAndCharacters(cleaner, max_tokens, max_chars=described["max_chars"])
    words.load_state_dict(described | {"words": json.dumps(described["words"]), "vector_size": 0})
    return words


def flattened(inputs: Tokens | Spelled) -> tuple[Tensor, ...]:
    """A network's input in the order of `INPUTS`."""
    return (*inputs.words, *inputs.characters) if isinstance(inputs, Spelled) else tuple(inputs)


def nested(tensors: Sequence[Tensor]) -> Tokens | Spelled:
    return Spelled(Tokens(*tensors[:2]), Tokens(*tensors[2:])) if len(tensors) > 2 else Tokens(*tensors)
