"""Tiny random backbones, saved as real ones are."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
EXTRA = {
    "distilbert": {"hidden_dim": 48},
    "albert": {"embedding_size": 16},
    "electra": {"embedding_size": 16},
    "modernbert": {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3},
}


def save_tokenizer(folder, texts, template):
    special = {"pad_token": "<pad>", "unk_token": "<unk>", "cls_token": "<s>", "eos_token": "</s>"}
    words = Tokenizer(models.WordLevel(unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.train_from_iterator(texts, trainers.WordLevelTrainer(special_tokens=list(special.values())))
    words.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 2), ("</s>", 3)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, **special).save_pretrained(folder)
    return words.get_vocab_size()


def save_encoder(folder, texts, kind="bert", seed=0):
    size = save_tokenizer(folder, texts, "<s> $A </s>")
    settings = {
        "vocab_size": size,
        "max_position_embeddings": 66,
        "pad_token_id": 0,
        "initializer_range": 0.1,
    }
    torch.manual_seed(seed)
    model = transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **SIZES, **settings, **EXTRA.get(kind, {}))
    )
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if name.endswith("bias"):  # zeros would hide a bias that is left out
                weight.normal_(std=0.1)
    model.save_pretrained(folder)
    return str(folder)


def save_t5(folder, texts, kind="mt5", tied=False):
    size = save_tokenizer(folder, [*texts, "real fake"], "$A </s>")
    settings = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 2, "dropout_rate": 0.05}
    ids = {"vocab_size": size, "pad_token_id": 0, "eos_token_id": 3, "decoder_start_token_id": 0}
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(
        transformers.AutoConfig.for_model(kind, **settings, **ids)
    )
    if not tied:
        model.lm_head.weight = torch.nn.Parameter(0.2 * torch.randn(size, 32))
    model.save_pretrained(folder)
    return str(folder)


def save_vision(folder):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 4,
        "num_attention_heads": 2,
        "image_size": 16,
        "patch_size": 8,
    }
    transformers.Dinov2Model(transformers.Dinov2Config(**sizes)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_processor_type": "BitImageProcessor"}')
    return str(folder)
