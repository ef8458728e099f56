"""Where one photo lies on another, and whether their fine detail is then the same."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.audit.fingerprint import THUMBNAIL, Fingerprints
from leaflab.core.pixels import Pixels

Affine = NDArray[Any]  # 2 × 3, from the first photo's thumbnail to the second's
Grey = NDArray[Any]

_MATCH_BITS = 72  # of a descriptor's 256
_LEAST_INLIERS = 4
_ENOUGH_FOR_A_STRETCH = 14
_RANSAC: dict[str, Any] = {"ransacReprojThreshold": 1.2, "maxIters": 200}
_MOST_ZOOM = 3

SAME_SHOT = 0.9  # agreement of a copy; a second shot of the leaf seldom reaches it
SAME_LEAF = 0.55  # different leaves of one shape stay below it

_HOPELESS = 0.1
_SIZE = (THUMBNAIL, THUMBNAIL)
_CENTRE = np.s_[THUMBNAIL // 4 : -THUMBNAIL // 4, THUMBNAIL // 4 : -THUMBNAIL // 4]
_WINDOW = (7, 7)
_NOISE = 1.0  # in squared grey levels: what compression does to a flat patch
_LEAST_PIXELS = 200
_MOST_SHAKE = 3  # of a fixed camera, in the thumbnail's pixels
_CHANGE = 6  # in grey levels
_LEAST_CHANGED, _MOST_CHANGED = 3, 0.2 * THUMBNAIL**2


def keypoint_mapping(first: Fingerprints, second: Fingerprints, mirrored: bool) -> Affine | None:
    """The mapping that most matching keypoints agree on, if enough do."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(
        first["descriptors"][int(mirrored), : first["keypoints"]],
        second["descriptors"][0, : second["keypoints"]],
    )
    good = np.array([(m.queryIdx, m.trainIdx) for m in matches if m.distance <= _MATCH_BITS])
    if len(good) < _LEAST_INLIERS:
        return None
    sources, targets = first["points"][good[:, 0]], second["points"][good[:, 1]]
    mapping, inliers = cv2.estimateAffine2D(sources, targets, **_RANSAC)
    if mapping is None or inliers.sum() < _ENOUGH_FOR_A_STRETCH:
        # A few points fit a wrong stretch too easily, so allow only a turn, a zoom and a shift.
        before, after = _unsquash(first) * (-1 if mirrored else 1, 1), _unsquash(second)
        mapping, inliers = cv2.estimateAffinePartial2D(sources * before, targets * after, **_RANSAC)
        if mapping is None or inliers.sum() < _LEAST_INLIERS:
            return None
        mapping = mapping * (*before, 1) / after[:, None]
    zooms = np.linalg.svd(mapping[:, :2], compute_uv=False)
    return mapping if 1 / _MOST_ZOOM < zooms.min() <= zooms.max() < _MOST_ZOOM else None


def _unsquash(fingerprint: Fingerprints) -> NDArray[Any]:
    stretch = np.sqrt(fingerprint["width"] / fingerprint["height"])
    return np.array([stretch, 1 / stretch])


class Fit(NamedTuple):
    agreement: float  # the share of the overlap's detail that is the same
    overlap: float  # as a share of the wider photo


def overlay(first: Grey, second: Grey, mapping: Affine) -> Fit:
    """Every patch counts alike, so a shared outline or a shared backdrop is not enough."""
    if abs(np.linalg.det(mapping[:, :2])) > 1:  # compare at the coarser of the two scales
        first, second, mapping = second, first, cv2.invertAffineTransform(mapping)
    shrink = abs(np.linalg.det(mapping[:, :2])) ** 0.5
    top, base = _blurred(first, 0.8 / shrink), _blurred(second, 0.8)

    def fit(mapping: Affine) -> Fit:
        laid = cv2.warpAffine(top, mapping, _SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        usable = cv2.warpAffine(_unclipped(first), mapping, _SIZE) & _unclipped(second)
        inside = cv2.warpAffine(np.ones(_SIZE, np.uint8), mapping, _SIZE)
        return Fit(_agreement(laid, base, usable), float(inside.mean()))

    rough = fit(mapping)
    if not _HOPELESS < rough.agreement < SAME_SHOT:
        return rough
    # Keypoints place a photo only to about a pixel, which is too rough for fine detail.
    try:
        _, back = cv2.findTransformECC(
            base - _blurred(base, 3),
            top - _blurred(top, 3 / shrink),
            cv2.invertAffineTransform(mapping).astype(np.float32),
            cv2.MOTION_AFFINE,
            (cv2.TERM_CRITERIA_COUNT, 5, 0),
            _unclipped(first),
            1,
        )
    except cv2.error:  # it did not converge
        return rough
    return max(rough, fit(cv2.invertAffineTransform(back)))


def same_framing(mapping: Affine) -> bool:
    corners = np.array([[0, 0, THUMBNAIL], [0, THUMBNAIL, 0], [1, 1, 1]])
    return bool(abs(mapping @ corners - corners[:2]).max() <= _MOST_SHAKE)


def differs_in_a_speck(first: Pixels, second: Pixels) -> bool:
    """A leaf of under a hundredth of the photo is lost in a grey thumbnail."""
    side = min(*first.shape[:2], *second.shape[:2])
    a, b = (cv2.resize(x, (side, side), interpolation=cv2.INTER_AREA) for x in (first, second))
    gap = abs(_blurred(a, 1.5) - _blurred(b, 1.5)).max(2)
    return bool(gap.max() > _CHANGE + 4 * np.quantile(gap, 0.98))


def differs_in_one_place(first: Grey, second: Grey, mapping: Affine) -> bool:
    """Whether two photos with the same framing are the same but for a small part."""
    laid = cv2.warpAffine(first, mapping, _SIZE, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    inner = np.s_[_MOST_SHAKE:-_MOST_SHAKE, _MOST_SHAKE:-_MOST_SHAKE]
    a, b = _blurred(laid, 0.6)[inner], _blurred(second, 0.6)[inner]
    gap = b - a
    gap -= np.median(gap)
    terms = np.stack([np.ones_like(a), a, a * a / 255], axis=2)
    for _ in range(2):  # a change of exposure, fitted to the parts that agree
        calm = abs(gap) <= np.quantile(abs(gap), 0.9)
        gap = b - terms @ np.linalg.lstsq(terms[calm], b[calm], rcond=1e-4)[0]
    # Resizing moves an edge by a fraction of a pixel.
    edges = np.minimum(*(cv2.morphologyEx(x, cv2.MORPH_GRADIENT, np.ones((3, 3))) for x in (a, b)))
    return bool(_LEAST_CHANGED <= (abs(gap) > _CHANGE + 0.15 * edges).sum() <= _MOST_CHANGED)


def _blurred(image: Grey, radius: float) -> Grey:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), radius)


def _unclipped(image: Grey) -> Grey:
    """The black corners of a tilted copy and burnt-out highlights say nothing."""
    clipped = ((image < 4) | (image > 252)).astype(np.uint8)
    return 1 - cv2.morphologyEx(clipped, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))


def _agreement(laid: Grey, base: Grey, usable: Grey) -> float:
    # Only usable pixels enter any average: one black edge would drown a plain backdrop's detail.
    mask = cv2.erode(usable, np.ones(_WINDOW, np.uint8), borderValue=0)
    weight = _blurred(mask, 1.5) + 1e-6
    a, b = ((image - _blurred(image * mask, 1.5) / weight) * mask for image in (laid, base))
    power_a, power_b, shared = (cv2.blur(product, _WINDOW) for product in (a * a, b * b, a * b))
    judged = (mask > 0) & (np.maximum(power_a, power_b) > _NOISE)
    if judged.sum() < _LEAST_PIXELS:
        return 0
    agrees = shared > 0.75 * np.sqrt(np.abs(power_a * power_b))
    # Under a fixed camera all but a small leaf agrees, so the centre must agree by itself.
    centre = agrees[_CENTRE][judged[_CENTRE]]
    return float(min(agrees[judged].mean(), centre.mean() if centre.size > _LEAST_PIXELS else 1))
