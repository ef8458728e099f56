"""MobileNeXt 1.0 (Zhou et al. 2020). Always trained from scratch."""

from pathlib import Path

from torch import Tensor, nn

from leaflab.core.settings import Section
from leaflab.models.blocks.basic import conv_bn, maps_of
from leaflab.models.blocks.sandglass import Sandglass
from leaflab.models.leafnet import Backbone

STEM_WIDTH = 32
# Reduction from a block's input to its waist, output width, blocks, and the first one's stride.
STAGES = (
    (2, 96, 1, 2),
    (6, 144, 1, 1),
    (6, 192, 3, 2),
    (6, 288, 3, 2),
    (6, 384, 4, 1),
    (6, 576, 4, 2),
    (6, 960, 3, 1),
    (6, 1280, 1, 1),
)


class Options(Section):
    pass


class MobileNeXt(Backbone):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(conv_bn(3, STEM_WIDTH, 3, nn.ReLU6, stride=2))
        self.width = STEM_WIDTH
        for reduction, outputs, blocks, first_stride in STAGES:
            for stride in [first_stride] + [1] * (blocks - 1):
                waist = self.width // reduction
                self.layers.append(Sandglass(self.width, waist, outputs, nn.ReLU6, stride=stride))
                self.width = outputs

    def feature_map(self, images: Tensor) -> Tensor:
        return self.layers(images)

    def maps(self, images: Tensor) -> list[Tensor]:
        return maps_of(self.layers, images)


def weights(options: Options) -> None:
    return None


def build(options: Options, weights_file: Path | None) -> Backbone:
    return MobileNeXt()
