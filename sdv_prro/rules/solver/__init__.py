"""Which values the rules leave open for a cell, so that its row can still be completed."""
