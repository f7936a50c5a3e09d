"""Backbones, training, decoding and the label model. Knows tokens and rules, not SDV."""
