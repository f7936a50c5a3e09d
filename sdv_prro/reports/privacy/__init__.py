"""The privacy audit of any synthesizer's output."""
