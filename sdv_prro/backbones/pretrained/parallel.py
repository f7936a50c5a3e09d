"""Share each training batch among the processes that `accelerate launch` started, one for each GPU."""

import os
import zlib
from collections.abc import Callable, Iterable

import numpy as np
import torch

from sdv_prro.errors import InputError


class Team:
    """Every process runs the same fit on the same rows, and ends with the same weights."""

    def __init__(self, device: torch.device) -> None:
        from accelerate import PartialState

        state = PartialState(cpu=device.type == 'cpu')
        self.rank, self.size = state.process_index, state.num_processes
        self.device = device if device.type == 'cpu' else state.device

    @classmethod
    def if_launched(cls, device: torch.device) -> 'Team | None':
        """The team that this process belongs to, if any."""
        return cls(device) if int(os.environ.get('WORLD_SIZE', '1')) > 1 else None

    def share(self, tokens: np.ndarray, losses_of: Callable[[np.ndarray], torch.Tensor]) -> torch.Tensor:
        """`[2, rows]` losses of the whole batch, with gradients for this process's rows alone."""
        checksum = zlib.crc32(tokens.tobytes())
        if self._sum(torch.tensor(checksum)) != checksum * self.size:
            raise InputError(
                'To train on several devices, give every process the same data and random_state.'
            )
        mine = np.arange(len(tokens))[self.rank :: self.size]
        # A process without a row still needs a graph to run backward on.
        own = losses_of(mine if len(mine) else np.array([0]))[:, : len(mine)]
        losses = own.new_zeros(2, len(tokens)).index_copy(1, torch.as_tensor(mine), own)
        return losses - losses.detach() + self._sum(losses.detach())

    def sum_gradients(self, parameters: Iterable[torch.nn.Parameter]) -> None:
        """Give every process the gradient of the whole batch."""
        for parameter in parameters:
            if parameter.requires_grad:
                parameter.grad = self._sum(
                    torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                )

    def any(self, flag: bool) -> bool:
        """Whether `flag` is set in any process."""
        return bool(self._sum(torch.tensor(int(flag))))

    def _sum(self, tensor: torch.Tensor) -> torch.Tensor:
        from accelerate.utils import reduce

        return reduce(tensor.to(self.device), 'sum').to(tensor.device)
