"""Every row that a table can hold, as text for one tokenizer."""

from typing import Any

from sdv_prro.backbones.pretrained.spelling import spell_column
from sdv_prro.backbones.pretrained.trie import Trie
from sdv_prro.errors import LimitError


class Script:
    """One trie for each column. Its pieces are numbered by their place in `pieces`, the tokenizer's ids."""

    def __init__(self, tokenizer: Any, names: list[str], texts: list[list[list[str]]]) -> None:
        """`texts[column][token]` lists the ways to spell a token. The first is the one written."""
        self.tokenizer, self.names, self.texts = tokenizer, names, texts
        columns = [spell_column(tokenizer, name, texts[i], i == 0) for i, name in enumerate(names)]
        self.pieces = sorted({p for column in columns for token in column for text in token for p in text})
        number = {piece: place for place, piece in enumerate(self.pieces)}
        renumbered = ([[tuple(number[p] for p in text) for text in token] for token in c] for c in columns)
        self.tries = [Trie(spellings) for spellings in renumbered]
        self._longest_cells = [max(trie.written + trie.stems, key=len) for trie in self.tries]
        self.longest_row = [piece for cell in self._longest_cells for piece in cell]

    def check_context(self, model: Any) -> None:
        """Refuse a model that cannot hold the longest row."""
        config = model.config.get_text_config()
        context = getattr(config, 'max_position_embeddings', None) or getattr(config, 'max_seq_len', None)
        if context and len(self.longest_row) > context:
            length, name = max(zip(map(len, self._longest_cells), self.names))
            raise LimitError(
                f'A row can take {len(self.longest_row)} tokens, but the context of {model.name_or_path!r} '
                f'holds {context}. Shorten or drop columns (the longest is {name!r}, with {length}), choose '
                "a model with a longer context, or use backbone='compact'."
            )
