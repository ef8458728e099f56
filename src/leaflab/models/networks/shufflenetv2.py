"""ShuffleNet v2 0.5× with the four steps of Li et al. 2024. Always trained from scratch."""

from pathlib import Path
from typing import Any, Literal

from torch import Tensor, nn
from torchvision.models import shufflenet_v2_x0_5

from leaflab.core.settings import Section
from leaflab.models.blocks.attention import ShuffleAttention
from leaflab.models.blocks.basic import halves, interleave
from leaflab.models.blocks.scales import LFN, RFBs, spd_conv
from leaflab.models.leafnet import Backbone

STEM_WIDTH = 24
HALFWAY_WIDTH = 12  # as many numbers as the 2×2 pixels that it stands for
STAGE_WIDTHS = (48, 96, 192)
ATTENTION_GROUPS = 4
RFB_REDUCTION = 6


class Options(Section):
    sa_stage: bool = False
    lfn: bool = False
    rfb: bool = False
    spd_conv: bool = False
    spd_steps: Literal[1, 2] = 1  # one step that quarters the sides, or two that halve them


def spd_stem(steps: int) -> nn.Sequential:
    if steps == 1:
        return spd_conv(3, STEM_WIDTH, scale=4)
    return nn.Sequential(spd_conv(3, HALFWAY_WIDTH, 2), spd_conv(HALFWAY_WIDTH, STEM_WIDTH, 2))


class Unit(nn.Module):
    """torchvision's unit, with a shuffle that keeps channels-last memory."""

    def __init__(self, plain: Any, attention: bool) -> None:
        super().__init__()
        self.side, self.main = plain.branch1, plain.branch2
        self.splits = plain.stride == 1
        if attention:
            pointwise, depthwise = self.main[:3], self.main[3:5]
            gates = ShuffleAttention(pointwise[0].out_channels, ATTENTION_GROUPS)
            self.main = nn.Sequential(*pointwise, gates, *depthwise)

    def forward(self, x: Tensor) -> Tensor:
        side, main = halves(x) if self.splits else (x, x)
        return interleave(self.side(side), self.main(main))


class ShuffleNetV2(Backbone):
    width = 1024

    def __init__(self, options: Options) -> None:
        super().__init__()
        base = shufflenet_v2_x0_5()
        plain_stem = nn.Sequential(base.conv1, base.maxpool)
        self.stem = spd_stem(options.spd_steps) if options.spd_conv else plain_stem
        stages = [
            nn.Sequential(*(Unit(unit, options.sa_stage) for unit in stage))
            for stage in (base.stage2, base.stage3, base.stage4)
        ]
        if options.rfb:
            for stage, width in zip(stages[:2], STAGE_WIDTHS, strict=False):
                stage.append(RFBs(width, width // RFB_REDUCTION))
        self.stages = nn.ModuleList(stages)
        self.fusion = LFN(STAGE_WIDTHS) if options.lfn else None
        self.widen = base.conv5

    def feature_map(self, images: Tensor) -> Tensor:
        return self.maps(images)[-1]

    def maps(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return [*maps[:-1], self.widen(self.fusion(maps[1:]) if self.fusion else maps[-1])]


def weights(options: Options) -> None:
    return None


def build(options: Options, weights_file: Path | None) -> Backbone:
    return ShuffleNetV2(options)
