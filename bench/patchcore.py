"""PatchCore (Roth et al., 2022) on ImageNet's ResNet-18 at 256 pixels, with 4,000 stored patches."""

import cv2
import numpy as np
import torch
from torch.nn import functional

from networks import FASTEST, resnet18

STORED = 4000


def patches(image, precision):
    """1,024 rows of the second and third stages' local means."""
    stages = resnet18(image, (256, 256), precision, depth=3)[2:]
    second, third = (functional.avg_pool2d(stage.float(), 3, 1, 1) for stage in stages)
    both = [second, functional.interpolate(third, scale_factor=2, mode="bilinear")]
    return torch.cat(both, 1).permute(0, 2, 3, 1).reshape(1024, -1)


def fit(images, precision=FASTEST):
    """A function from an image to (its score, its map). Distances are float32 at any precision."""
    torch.manual_seed(0)
    rows = torch.cat([patches(image, precision) for image in images])
    short = rows @ torch.randn(rows.shape[1], 64)
    squares, gaps, taken = (short * short).sum(1), torch.full([len(rows)], np.inf), [0]
    for _ in range(STORED - 1):
        torch.minimum(
            gaps, torch.addmv(squares + squares[taken[-1]], short, short[taken[-1]], alpha=-2), out=gaps
        )
        taken.append(gaps.argmax().item())
    stored = rows[taken]

    def inspect(image):
        distances = torch.cdist(patches(image, precision), stored).amin(1).view(32, 32).numpy()
        smooth = cv2.GaussianBlur(cv2.resize(distances, (256, 256)), (0, 0), 4)
        return distances.max(), cv2.resize(smooth, (image.shape[1], image.shape[0]))

    return inspect
