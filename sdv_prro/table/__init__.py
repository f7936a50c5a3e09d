"""What a column is: its values, its dtype, its spec, and whether it is learned or made up."""
