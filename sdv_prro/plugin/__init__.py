"""The thin faces that SDV, RDT and imbalanced-learn see."""
