"""Table columns as plain values and as tokens. Imports no host library."""
