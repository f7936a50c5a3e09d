"""Rules that the real rows seem to obey, for a user to review."""
