"""Tiny, randomly initialised language models, built without a network."""

from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

END = '<|endoftext|>'
CORPUS = [
    f'age is {number}, kind is {word}, size is ({number % 7}), label is None, income is {number}.5, a is b,'
    for number, word in enumerate(['red', 'green', 'blue', 'yes', 'no', 'True', 'False', 'low', 'high'] * 9)
]


def tiny_model(folder, family='gpt2', context=512, style=None):
    """Save a model and its tokenizer under `folder`, and return the model's path.

    `style` is 'bytes' (GPT-2's default), 'pieces' (Llama's) or 'greedy', whose tokens span spaces and commas.
    """
    style = style or ('pieces' if family == 'llama' else 'bytes')
    tokenizer = _pieces() if style == 'pieces' else _bytes(split=style == 'bytes')
    shared = {
        'vocab_size': len(tokenizer),
        'hidden_size': 32,
        'num_hidden_layers': 2,
        'num_attention_heads': 4,
        'max_position_embeddings': context,
        'bos_token_id': tokenizer.bos_token_id,
        'eos_token_id': tokenizer.eos_token_id,
        'initializer_range': 0.1,
    }
    if family != 'gpt2':
        shared |= {'intermediate_size': 64, 'num_key_value_heads': 2}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.for_model(family, **shared)
        )
    path = str(Path(folder) / f'{family}-{style}')
    model.save_pretrained(path)
    tokenizer.save_pretrained(path)
    return path


def _bytes(split):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=split)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=400, special_tokens=[END], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token=END, eos_token=END)


def _pieces():
    """SentencePiece's habits: a mark for spaces, a start token, single digits and an unknown token."""
    tokenizer = Tokenizer(models.BPE(unk_token='<unk>'))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(prepend_scheme='first'), pre_tokenizers.Digits(individual_digits=True)]
    )
    tokenizer.decoder = decoders.Metaspace(prepend_scheme='first')
    trainer = trainers.BpeTrainer(
        vocab_size=200,
        special_tokens=['<unk>', '<s>', '</s>'],
        initial_alphabet=[chr(code) for code in range(33, 127)],
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token='<unk>', bos_token='<s>', eos_token='</s>', add_bos_token=True
    )
