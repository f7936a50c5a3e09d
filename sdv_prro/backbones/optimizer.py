"""AdamW through torch's functional interface.

The class `torch.optim.AdamW` imports the compiler on first use. That takes 1 s, and a small table's whole fit
takes 0.2 s.
"""

import torch
from torch.optim.adamw import adamw


class AdamW:
    """One group of parameters, on one device."""

    def __init__(self, parameters: list[torch.nn.Parameter], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        # Each parameter, the running means of its gradient and squared gradient, and its number of steps.
        steps = torch.zeros((), device=parameters[0].device)
        self.states = [(p, torch.zeros_like(p), torch.zeros_like(p), steps.clone()) for p in parameters]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients and clear them."""
        parameters, means, squares, steps = map(list, zip(*(s for s in self.states if s[0].grad is not None)))
        adamw(
            parameters, [parameter.grad for parameter in parameters], means, squares, [], steps,
            lr=learning_rate, beta1=0.9, beta2=0.99, weight_decay=self.weight_decay, eps=1e-8,
            fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip
        for parameter in parameters:
            parameter.grad = None
