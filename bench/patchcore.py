"""PatchCore (Roth et al., 2022) on ImageNet's ResNet-18 at 256 pixels, with 4,000 stored patches.

It needs torch, safetensors and huggingface_hub, and runs on one thread.
"""

from functools import cache

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

torch.set_num_threads(1)
torch.set_grad_enabled(False)

STORED = 4000
MEAN, DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


@cache
def convolutions():
    """Each one's weights and biases by name, with its batch normalisation folded in."""
    state, fused = load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors")), {}
    for name in [key.removesuffix(".weight") for key, values in state.items() if values.ndim == 4]:
        norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        mean, variance, scale, shift = (
            state[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        weights, biases = fuse_conv_bn_weights(
            state[f"{name}.weight"], None, mean, variance, 1e-5, scale, shift
        )
        fused[name] = weights.contiguous(memory_format=torch.channels_last), biases
    return fused


def convolve(values, name, stride=1):
    weights, biases = convolutions()[name]
    return functional.conv2d(values, weights, biases, stride, weights.shape[2] // 2)


def stage(values, name, stride):
    for block, step in ((f"{name}.0", stride), (f"{name}.1", 1)):
        shortcut = convolve(values, f"{block}.downsample.0", step) if step > 1 else values
        values = (
            convolve(convolve(values, f"{block}.conv1", step).relu_(), f"{block}.conv2") + shortcut
        ).relu_()
    return values


def patches(image):
    """1,024 rows of the second and third stages' local means, from RGB bytes."""
    pixels = (cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA) - MEAN) / DEVIATION
    stem = functional.max_pool2d(
        convolve(torch.from_numpy(pixels[None]).permute(0, 3, 1, 2), "conv1", 2).relu_(), 3, 2, 1
    )
    second = stage(stage(stem, "layer1", 1), "layer2", 2)
    third = functional.avg_pool2d(stage(second, "layer3", 2), 3, 1, 1)
    both = [
        functional.avg_pool2d(second, 3, 1, 1),
        functional.interpolate(third, scale_factor=2, mode="bilinear"),
    ]
    return torch.cat(both, 1).permute(0, 2, 3, 1).reshape(1024, -1)


def fit(images):
    """A function from an image to (its score, its map)."""
    torch.manual_seed(0)
    rows = torch.cat(list(map(patches, images)))
    short = rows @ torch.randn(rows.shape[1], 64)
    squares, gaps, taken = (short * short).sum(1), torch.full([len(rows)], np.inf), [0]
    for _ in range(STORED - 1):
        torch.minimum(
            gaps, torch.addmv(squares + squares[taken[-1]], short, short[taken[-1]], alpha=-2), out=gaps
        )
        taken.append(gaps.argmax().item())
    stored = rows[taken]

    def inspect(image):
        distances = torch.cdist(patches(image), stored).amin(1).view(32, 32).numpy()
        smooth = cv2.GaussianBlur(cv2.resize(distances, (256, 256)), (0, 0), 4)
        return distances.max(), cv2.resize(smooth, (image.shape[1], image.shape[0]))

    return inspect
