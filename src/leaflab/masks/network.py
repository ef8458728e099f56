"""U²-Net (Qin et al. 2020) from backgroundremover, cut short for speed.

The last two decoder stages are half of the work and only sharpen the edge, which `cutout` does
from the photo's colours. So the answer is the side output of the third, which is also trained.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from leaflab.core.devices import choose_precision
from leaflab.core.errors import LeaflabError
from leaflab.core.pixels import Pixels
from leaflab.core.threads import thread_count
from leaflab.masks.stage import read_state_dict

BATCH, _SIDE = 8, 160
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_STD = np.array([0.229, 0.224, 0.225], np.float32)


@contextmanager
def batch_threads(device: torch.device) -> Iterator[Callable[..., Iterator[int]]]:
    """A `map`. The layers are too small to share among cores, so each core takes whole batches."""
    if device.type == "mps":  # which is not safe from several threads
        yield map
        return
    cores = torch.get_num_threads()
    threads = ThreadPoolExecutor(thread_count(), initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield threads.map
    finally:
        threads.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


class SaliencyNet:
    def __init__(self, network: str, weights: Path, device: torch.device) -> None:
        from backgroundremover.u2net import u2net

        self.net: Any = getattr(u2net, network.upper())(3, 1).eval()
        try:
            self.net.load_state_dict(read_state_dict(weights))
        except ValueError, RuntimeError:
            raise LeaflabError(f"{weights} is damaged or not the weights of {network}") from None
        for block in self.net.modules():
            if isinstance(block, u2net.REBNCONV):
                block.conv_s1 = nn.utils.fuse_conv_bn_eval(block.conv_s1, block.bn_s1)
                block.bn_s1 = nn.Identity()
        self.device = device
        self.dtype = choose_precision(device) if device.type == "cpu" else torch.float32
        self.net.to(self.device, self.dtype, memory_format=torch.channels_last)

    @torch.inference_mode()
    def logits(self, photos: Sequence[Pixels]) -> NDArray[np.float32]:
        """A coarse square map for each of up to BATCH photos, positive on the leaf."""
        small = [
            cv2.resize(photo, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for photo in photos
        ]
        # Always a whole batch: another size may round differently, and a mask would then depend
        # on which others were missing from the cache.
        batch = np.resize(np.stack(small), (BATCH, _SIDE, _SIDE, 3)).astype(np.float32)
        scaled = (batch / batch.max((1, 2, 3), keepdims=True, initial=1) - _MEAN) / _STD
        images = torch.from_numpy(scaled).permute(0, 3, 1, 2).to(self.device, self.dtype)
        return self._forward(images)[: len(photos), 0].float().cpu().numpy()

    def _forward(self, features: Tensor) -> Tensor:
        net, skips = self.net, []
        for encoder in (net.stage1, net.stage2, net.stage3, net.stage4, net.stage5):
            skips.append(encoder(features))
            features = nn.functional.max_pool2d(skips[-1], 2, ceil_mode=True)
        features = net.stage6(features)
        for decoder in (net.stage5d, net.stage4d, net.stage3d):
            skip = skips.pop()
            grown = nn.functional.interpolate(features, skip.shape[2:], mode="bilinear")
            features = decoder(torch.cat((grown, skip), 1))
        side: Tensor = net.side3(features)
        return side
