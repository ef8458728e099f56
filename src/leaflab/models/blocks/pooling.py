"""Average pooling whose gradient keeps channels-last memory."""

from torch import Tensor, nn


def average(x: Tensor, axes: tuple[int, ...] = (2, 3)) -> Tensor:
    """`x.mean(axes, keepdim=True)`.

    The gradient of a mean is written out channels-first, which sends the layers before it down
    slow paths on a CPU. That of a sum is only broadcast.
    """
    if not (x.requires_grad and x.is_cpu):
        return x.mean(axes, keepdim=True)
    total = x.sum(axes, keepdim=True)
    return total / (x.numel() // total.numel())


class GlobalAverage(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return average(x)
