from types import SimpleNamespace

import pytest
import torch

from leaflab.core.lesions import CLEAR, GROUND, LEAF, LESION, UNLABELLED
from leaflab.models.lesion_head import Decoder, grade_loss, lesion_tally, mask_loss
from leaflab.tasks.lesions import TASK


def sure_of(codes):
    return 9 * torch.nn.functional.one_hot(codes, 3).permute(0, 3, 1, 2).float()


@pytest.mark.parametrize("strides", [(2, 4, 8, 16, 32), (14, 14, 14, 14), (32,)])
def test_the_decoder_learns_on_any_backbones_maps(strides):
    torch.manual_seed(0)
    truth = torch.randint(3, (4, 5, 7)).repeat_interleave(14, 1).repeat_interleave(14, 2)
    images, maps = sure_of(truth), [torch.zeros(4, 8, 70 // s, 98 // s) for s in strides]
    decoder = Decoder([8] * len(strides), 3, widths=(8, 8, 8))
    optimizer = torch.optim.Adam(decoder.parameters(), 0.03)
    for _ in range(50):
        optimizer.zero_grad()
        mask_loss(decoder(images, maps), truth).backward()
        optimizer.step()
    assert all(weight.grad is not None for weight in decoder.parameters())
    _, both, either = lesion_tally(decoder.eval()(images[:3], [found[:3] for found in maps]), truth)
    assert both / either > 0.7


def test_a_healthy_photo_only_rules_out_lesions_and_an_undrawn_one_nothing():
    def loss(found, drawn):
        return mask_loss(sure_of(torch.full((1, 4, 4), found)), torch.full((1, 8, 8), drawn))

    assert loss(GROUND, CLEAR) < 0.01 and loss(LEAF, CLEAR) < 0.01 and loss(LESION, CLEAR) > 5
    assert loss(LESION, UNLABELLED) == 0


def test_a_grade_pulls_only_a_share_outside_its_limits():
    found = torch.full((1, 20, 20), LEAF)
    found[:, :2], found[:, 10:] = LESION, GROUND  # a fifth of the leaf
    costs = [grade_loss(sure_of(found), torch.tensor([g]), [0, 0.1, 0.3]) for g in range(-1, 4)]
    assert [cost > 0 for cost in costs] == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("masks", "shown"), [(0, 0), (1, 12), (20, 240), (200, 800), (500, 500), (1000, 1000)]
)
def test_a_few_masks_are_shown_more_often(masks, shown):
    epoch = TASK.repeated([SimpleNamespace(lesions=number < masks) for number in range(1000)])
    assert sum(photo.lesions for photo in epoch) == shown and len(epoch) == 1000 - masks + shown
