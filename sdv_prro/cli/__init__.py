"""The sdv-prro command."""
