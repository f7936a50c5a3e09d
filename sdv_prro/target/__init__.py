"""All that serves the target: pruning, column order, the label model, class shares and utility mode."""
