"""A column as tokens, and back: categories, numbers, dates, formulas and split dates."""
