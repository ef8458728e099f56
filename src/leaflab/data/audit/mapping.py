"""Where one photo lies on another, from the keypoints that they share."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from leaflab.data.audit.fingerprint import Fingerprints

Affine = NDArray[Any]  # 2 × 3, from the first photo's thumbnail to the second's

_MATCH_BITS = 72  # of a descriptor's 256
_LEAST_INLIERS = 4
_ENOUGH_FOR_A_STRETCH = 14
_RANSAC: dict[str, Any] = {"ransacReprojThreshold": 1.2, "maxIters": 200}
_MOST_ZOOM = 3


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
