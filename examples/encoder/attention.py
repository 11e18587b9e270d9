"""An encoder for forage.py. docs/your-network.md goes from here to an exported policy."""

import gymnasium
import torch


class Attention(torch.nn.Module):  # type: ignore[misc]
    """Things attend to each other, so their order does not matter."""

    def __init__(self, observation_space: gymnasium.spaces.Box, width: int = 32) -> None:
        super().__init__()
        self.features_dim = width  # Only Stable-Baselines3 asks for this.
        self.embed = torch.nn.Linear(observation_space.shape[-1], width)
        self.layer = torch.nn.TransformerEncoderLayer(
            width, nhead=4, dim_feedforward=2 * width, dropout=0, batch_first=True
        )

    def forward(self, things: torch.Tensor) -> torch.Tensor:
        return self.layer(self.embed(things)).mean(1)
