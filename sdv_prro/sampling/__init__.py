"""Write rows step by step, under the rules and around the cells that are given."""
