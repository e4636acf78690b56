"""The pretrained networks that serve as peers, on one thread. They need requirements-networks.txt.

Each is given its best chance: normalisation folded into the convolutions, channels last, and bfloat16 where
the processor has it, which is two to three times as fast as float32. Images are bytes, grey or RGB.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from joblib import Memory

torch.set_num_threads(1)
torch.set_grad_enabled(False)

PRECISIONS = ("float32", "bfloat16") if torch.cpu.get_capabilities().get("avx512_bf16") else ("float32",)
FASTEST = PRECISIONS[-1]

# For what takes a network minutes. Delete the folder to compute it again.
kept_on_disk = Memory(Path(__file__).resolve().parents[1] / "build/networks", verbose=0).cache

_MEAN, _DEVIATION = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])


def _batch(image, size, precision):
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)
    pixels = torch.from_numpy((np.atleast_3d(resized) - _MEAN) / _DEVIATION)
    return pixels[None].permute(0, 3, 1, 2).to(getattr(torch, precision))


def _ready(model, precision):
    return model.eval().to(getattr(torch, precision), memory_format=torch.channels_last)


@cache
def _resnet18(depth, precision):
    import timm
    from torch.fx.experimental.optimization import fuse

    model = timm.create_model("resnet18.tv_in1k", True, features_only=True, out_indices=range(depth + 1))
    return _ready(fuse(model.eval()), precision)


@cache
def _transformer(kind, name, precision):
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return _ready(getattr(transformers, kind).from_pretrained(name), precision)


def resnet18(image, size, precision=FASTEST, depth=4):
    """ImageNet's ResNet-18 at a (width, height): 1 × C × H × W from its stem, and from `depth` stages."""
    return _resnet18(depth, precision)(_batch(image, size, precision))


def dinov2(image, size, precision=FASTEST):
    """DINOv2-small at a (width, height): its class token, and its patches as 1 × C × H × W."""
    model = _transformer("AutoModel", "facebook/dinov2-small", precision)
    columns, rows = (round(side / 14) for side in size)
    tokens = model(_batch(image, (14 * columns, 14 * rows), precision)).last_hidden_state[0].float()
    return tokens[0], tokens[1:].view(1, rows, columns, -1).permute(0, 3, 1, 2)


def detr_people(image, precision=FASTEST):
    """(boxes, scores) from COCO's DETR on ResNet-50, at its own size: 800 pixels high or wide."""
    model = _transformer("AutoModelForObjectDetection", "facebook/detr-resnet-50", precision)
    size = np.array(image.shape[1::-1])
    zoom = min(800 / size.min(), 1333 / size.max())
    found = model(_batch(image, np.rint(zoom * size).astype(int).tolist(), precision))
    middles, sides = np.hsplit(found.pred_boxes[0].float().numpy() * np.tile(size, 2), 2)
    scores = found.logits[0].float().softmax(1)[:, model.config.label2id["person"]]
    return np.hstack([middles - sides / 2, middles + sides / 2]), scores.numpy()


def _resnet18_descriptor(image, precision=FASTEST):
    return resnet18(image, (224, 224), precision)[-1].float().mean((0, 2, 3)).numpy()


def _dinov2_descriptor(image, precision=FASTEST):
    token, patches = dinov2(image, (224, 224), precision)
    return torch.cat([token, patches.mean((0, 2, 3))]).numpy()


# One vector for a whole image, as each network's authors take it for a linear classifier.
DESCRIPTORS = {"ResNet-18": _resnet18_descriptor, "DINOv2-small": _dinov2_descriptor}
