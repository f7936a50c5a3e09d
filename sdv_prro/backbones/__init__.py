"""The networks that write a row token by token, and their training. They know only tokens."""
