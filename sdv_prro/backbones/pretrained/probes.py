"""Find out what a model can do by running it, since configurations differ in what they declare."""

import numpy as np
import torch

from sdv_prro.backbones.pretrained.network import Network
from sdv_prro.backbones.pretrained.tree import ROOT, TextTree


@torch.no_grad()
def is_causal(network: Network, row: list[int]) -> bool:
    """Whether the logits after the first piece ignore the second."""
    other = next((piece for piece in row if piece != row[1]), row[1])
    logits = network.padded(np.array([row[:2], [row[0], other]]))[:, 0]
    return torch.allclose(logits[0], logits[1], rtol=1e-4, atol=1e-4)


@torch.no_grad()
def pack_if_equivalent(network: Network, row: list[int]) -> None:
    """Use tree attention only if it gives the model's own logits on the longest row.

    It does not for recurrent layers, position biases or an attention window shorter than the row.
    """
    expected = network.padded(np.array([row]))[0, -1].cpu().double()
    network.set_packed(True)
    tree, pieces = TextTree(network), np.arange(len(expected))
    try:
        # Two passes, the second with an unrelated text in it, test both the cache and the packing.
        for texts in ([row[:-1]], [row[::-1], row]):
            nodes = [tree.extend(ROOT, text) for text in texts]
            logits = tree.logits(np.repeat(nodes, len(pieces)), np.tile(pieces, len(nodes)))
        is_equivalent = bool((logits[-len(pieces) :] - expected).abs().max() <= 1e-3 * expected.std())
    except (TypeError, ValueError, AttributeError, IndexError, RuntimeError):
        # The architecture does not hand our arguments on, or needs a mask of its own.
        is_equivalent = False
    network.set_packed(is_equivalent)
