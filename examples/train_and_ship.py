"""Trains a small sequence model under autocast on two processes, exports it, and runs it in a fresh one.

The fresh process never sees this file. It imports hybrid, and finds the scan inside the exported program.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import hybrid
import torch
import torch.distributed as dist
from hybrid.lang import exp, float32, output_tensor

PROCESSES, BATCH, STEPS, CHANNELS, STATES = 2, 8, 32, 16, 4

SERVE = """
import hybrid, torch
model = torch.export.load("model.pt2").module()
torch.save(model(torch.load("signal.pt")), "guess.pt")
"""


@hybrid.kernel
def selective_scan(x, delta, a, b, c):  # type: ignore[no-untyped-def]
    """Mamba's recurrence. Under autocast all but `a` arrive in bfloat16, and it computes in float32."""
    batch, steps, channels = x.shape
    y = output_tensor(x.shape, "float32")
    for n in range(batch):
        for d in range(channels):
            for s in range(a.shape[1]):
                state = 0.0
                for t in range(steps):
                    step = float32(delta[n, t, d])
                    state = exp(step * a[d, s]) * state + step * float32(b[n, t, s]) * float32(x[n, t, d])
                    y[n, t, d] += float32(c[n, t, s]) * state
    return y


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = torch.nn.Linear(1, CHANNELS)
        self.select = torch.nn.Linear(CHANNELS, CHANNELS + 2 * STATES)
        self.log_a = torch.nn.Parameter(torch.linspace(-2, 0, STATES).repeat(CHANNELS, 1))
        self.read = torch.nn.Linear(CHANNELS, 1)

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        x = self.embed(signal)
        delta, b, c = self.select(x).split([CHANNELS, STATES, STATES], -1)
        guess: torch.Tensor = self.read(selective_scan(x, delta.sigmoid() / 2, -self.log_a.exp(), b, c))
        return guess


def waves(batch: int, steps: int) -> tuple[torch.Tensor, torch.Tensor]:
    """With noise, and without."""
    wave = torch.sin(0.15 * torch.arange(steps)[:, None] + 6.3 * torch.rand(batch, 1, 1))
    return wave + 0.5 * torch.randn_like(wave), wave


def train(rank: int, folder: Path) -> None:
    dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=PROCESSES)
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    model = Model()
    shared = torch.nn.parallel.DistributedDataParallel(model)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for step in range(81):
        signal, wave = waves(BATCH, STEPS)
        with torch.autocast("cpu", torch.bfloat16):
            loss = torch.nn.functional.mse_loss(shared(signal), wave)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        if rank == 0 and step % 20 == 0:
            print(f"step {step:2}  loss {loss.item():.3f}", flush=True)
    if rank == 0:
        torch.save(model.state_dict(), folder / "weights.pt")
    dist.destroy_process_group()


def ship(folder: Path) -> None:
    model = Model()
    model.load_state_dict(torch.load(folder / "weights.pt"))
    any_size = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    program = torch.export.export(model, waves(BATCH, STEPS)[:1], dynamic_shapes=(any_size,))
    torch.export.save(program, folder / "model.pt2")
    signal, wave = waves(50, 45)
    torch.save(signal, folder / "signal.pt")
    subprocess.run([sys.executable, "-c", SERVE], cwd=folder, check=True)
    guess = torch.load(folder / "guess.pt")
    torch.testing.assert_close(guess, model(signal))
    before, after = ((each - wave).square().mean().item() for each in (signal, guess))
    print(f"In a fresh process, the exported model takes the noise from {before:.2f} to {after:.2f}.")
    assert after < 0.7 * before


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        torch.multiprocessing.spawn(train, (Path(name),), PROCESSES)
        ship(Path(name))
