"""Share each training batch among the processes that `accelerate launch` started, one for each GPU."""

import os
import zlib
from collections.abc import Callable, Iterable

import numpy as np
import torch
from accelerate import PartialState, utils

from sdv_prro.errors import InputError


class ProcessGroup:
    """Every process runs the same fit on the same rows, and ends with the same weights."""

    def __init__(self, device: torch.device) -> None:
        state = PartialState(cpu=device.type == 'cpu')
        self.rank, self.size = state.process_index, state.num_processes
        self.device = device if device.type == 'cpu' else state.device

    @classmethod
    def if_launched(cls, device: torch.device) -> 'ProcessGroup | None':
        """The group that this process belongs to, if any."""
        return cls(device) if int(os.environ.get('WORLD_SIZE', '1')) > 1 else None

    def batch_losses(
        self, tokens: np.ndarray, losses_of: Callable[[np.ndarray], torch.Tensor]
    ) -> torch.Tensor:
        """`[2, rows]` losses of the whole batch, with gradients for this process's rows alone."""
        checksum = zlib.crc32(tokens.tobytes())
        if self._sum(torch.tensor(checksum)) != checksum * self.size:
            raise InputError('To train in several processes, give each the same data and random_state.')
        local = np.arange(len(tokens))[self.rank :: self.size]
        # A process without a row still needs a graph to run backward on.
        local_losses = losses_of(local if len(local) else np.array([0]))[:, : len(local)]
        losses = local_losses.new_zeros(2, len(tokens)).index_copy(1, torch.as_tensor(local), local_losses)
        return losses - losses.detach() + self._sum(losses.detach())

    def sum_gradients(self, parameters: Iterable[torch.nn.Parameter]) -> None:
        """Give every process the gradient of the whole batch."""
        for parameter in parameters:
            if parameter.requires_grad:
                gradient = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
                parameter.grad = self._sum(gradient)

    def any(self, flag: bool) -> bool:
        """Whether `flag` is set in any process."""
        return bool(self._sum(torch.tensor(int(flag))))

    def _sum(self, tensor: torch.Tensor) -> torch.Tensor:
        return utils.reduce(tensor.to(self.device), 'sum').to(tensor.device)
