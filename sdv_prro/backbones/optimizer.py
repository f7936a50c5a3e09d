"""Torch's fused AdamW kernel, called directly.

`torch.optim` imports the compiler on first use, which takes longer than fitting a small table.
"""

import torch


class AdamW:
    """One group of parameters, on one device."""

    def __init__(self, parameters: list[torch.nn.Parameter], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.slots = [(p, torch.zeros_like(p), torch.zeros_like(p)) for p in parameters]
        self.steps = torch.zeros((), device=parameters[0].device)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients and clear them."""
        parameters, means, squares = map(list, zip(*(s for s in self.slots if s[0].grad is not None)))
        self.steps += 1
        torch._fused_adamw_(
            parameters,
            [parameter.grad for parameter in parameters],
            means,
            squares,
            [],
            [self.steps] * len(parameters),
            lr=learning_rate,
            beta1=0.9,
            beta2=0.99,
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
