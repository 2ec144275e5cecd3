"""Linear layers that run on oneDNN, with their weights converted to its layout once.

The arithmetic is still fp32. On AMD processors it is about twice as fast as torch's default.
"""

import torch
from torch import nn

_TYPICAL_ROWS = 512


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self.bias = linear.bias

    @property
    def weight(self) -> torch.Tensor:
        """A few architectures read a layer's weight directly."""
        return self.packed.to_dense()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")


def pack_linear_layers(model: nn.Module) -> None:
    if not _works():
        return
    for parent in list(model.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear:
                setattr(parent, name, PackedLinear(child))


@torch.inference_mode()
def _works() -> bool:
    """These operators are not public, and some builds lack them."""
    linear, x = nn.Linear(64, 32), torch.linspace(-1, 1, 192).reshape(1, 3, 64)
    try:
        packed = PackedLinear(linear)
        return torch.allclose(packed(x), linear(x), atol=1e-5) and packed.weight.equal(
            linear.weight
        )
    except (AttributeError, RuntimeError):
        return False
