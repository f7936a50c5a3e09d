"""The RDT side of the plugin."""

# The host comes first, so that its entry points never meet a half-imported module of ours.
import rdt  # noqa: F401
