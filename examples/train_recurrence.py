"""Trains a small PyTorch model around a recurrence written as loops, with no backward pass written by hand.

The same model in plain PyTorch, from the same weights, gives the same loss curve.
"""

from collections.abc import Callable

import hybrid
import torch
from hybrid.lang import output_tensor, sigmoid, tanh

BATCH, STEPS, UNITS = 32, 40, 24


@hybrid.kernel
def gated_recurrence(drive, gate, feedback):  # type: ignore[no-untyped-def]
    batch, steps, units = drive.shape
    states = output_tensor(drive.shape, drive.dtype)
    for n in range(batch):
        for u in range(units):
            state = 0.0
            for t in range(steps):
                keep = sigmoid(gate[n, t, u] - abs(state))
                state = keep * state + (1.0 - keep) * tanh(drive[n, t, u] + feedback[u] * state)
                states[n, t, u] = state
    return states


def gated_recurrence_in_torch(drive: torch.Tensor, gate: torch.Tensor, feedback: torch.Tensor) -> torch.Tensor:
    states = [torch.zeros_like(drive[:, 0])]
    for t in range(drive.shape[1]):
        state = states[-1]
        keep = torch.sigmoid(gate[:, t] - state.abs())
        states.append(keep * state + (1 - keep) * torch.tanh(drive[:, t] + feedback * state))
    return torch.stack(states[1:], 1)


class Model(torch.nn.Module):
    def __init__(self, recurrence: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.recurrence = recurrence
        self.drive, self.gate = torch.nn.Linear(1, UNITS), torch.nn.Linear(1, UNITS)
        self.feedback = torch.nn.Parameter(torch.randn(UNITS) / 2)
        self.read = torch.nn.Linear(UNITS, 1)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        guess: torch.Tensor = self.read(self.recurrence(self.drive(signal), self.gate(signal), self.feedback))
        return guess


def train(recurrence: Callable[..., torch.Tensor]) -> list[float]:
    """Learns to recover sine waves from noisy samples, and returns the loss at each step."""
    torch.manual_seed(0)
    model = Model(recurrence)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.8)
    losses = []
    for _ in range(60):
        wave = torch.sin(0.15 * torch.arange(STEPS)[:, None] + 6.3 * torch.rand(BATCH, 1, 1))
        loss = torch.nn.functional.mse_loss(model(wave + 0.5 * torch.randn_like(wave)), wave)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    ours, theirs = train(gated_recurrence), train(gated_recurrence_in_torch)
    print("step    hybrid   PyTorch")
    for step in (*range(0, len(ours), 10), len(ours) - 1):
        print(f"{step:4}  {ours[step]:.6f}  {theirs[step]:.6f}")
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=0)
    assert ours[-1] < ours[0] / 3
    print("The loss curves match.")
