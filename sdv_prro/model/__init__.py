"""A model of one table: its config, its fit, what it can do once fitted, and its saved state."""
