"""A Hugging Face causal language model as a backbone. Importing it imports transformers."""
