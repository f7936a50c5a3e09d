"""Tables larger than memory: fitting from partitions, and sampling to shards."""
