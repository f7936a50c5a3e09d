"""Spell cells as the model's pieces, in GReaT's text: `age is 39, education is Bachelors,`.

A *piece* is a token of the language model; a *token* is a column's category or bin. Each cell is tokenized
whole, name and comma included, so pieces may merge across the ends of the value.
"""

import itertools
from typing import Any

Spelling = tuple[int, ...]
# Stands for the previous cell, so that the space before a name is tokenized as it is in a running text.
ANCHOR = 'a,'
MARKERS = 10


def spell_column(tokenizer: Any, name: str, texts: list[list[str]], is_first: bool) -> list[list[Spelling]]:
    """The spelling of each text of each token. All start alike, and none is the start of another."""
    cells = [f'{name} is {text},' for token_texts in texts for text in token_texts]
    special = set(tokenizer.all_special_ids)
    markers = list(itertools.islice((i for i in itertools.count() if i not in special), MARKERS))
    if is_first:
        opening = tuple(itertools.takewhile(special.__contains__, tokenizer.encode(ANCHOR)))
        spellings = [opening + pieces for pieces in _encode(tokenizer, cells)]
    else:
        spellings = _encode_after_anchor(tokenizer, [' ' + cell for cell in cells])
    if len({spelling[:1] for spelling in spellings}) > 1 or min(map(len, spellings)) < 2:
        # The first choice needs a piece to be predicted from.
        spellings = [(markers[0], *spelling) for spelling in spellings]
    distinct = iter(_tell_apart(spellings, markers))
    return [list(itertools.islice(distinct, len(token_texts))) for token_texts in texts]


def _encode(tokenizer: Any, texts: list[str]) -> list[Spelling]:
    # A cell that reads '<|endoftext|>' is text, not the end of the row.
    encoded = tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False)
    return [tuple(pieces) for pieces in encoded['input_ids']]


def _encode_after_anchor(tokenizer: Any, cells: list[str]) -> list[Spelling]:
    anchor, *anchored = _encode(tokenizer, [ANCHOR + cell for cell in ['', *cells]])
    if all(pieces[: len(anchor)] == anchor for pieces in anchored):
        return [pieces[len(anchor) :] for pieces in anchored]
    return _encode(tokenizer, cells)


def _tell_apart(spellings: list[Spelling], markers: list[int]) -> list[Spelling]:
    """Append markers to spellings that repeat or that start another, as `a,` starts `a, b,`."""
    spellings = list(spellings)
    while True:
        order = sorted(range(len(spellings)), key=spellings.__getitem__)
        neighbours = itertools.pairwise(spellings[index] for index in order)
        clashing = {first for first, second in neighbours if second[: len(first)] == first}
        if not clashing:
            return spellings
        for index, marker in zip([i for i in order if spellings[i] in clashing], itertools.cycle(markers)):
            spellings[index] += (marker,)
