"""Segmentation by frozen pretrained networks, with logistic regression on their features at each pixel."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch.nn import functional

import networks


def features(image, zooms, precision=networks.FASTEST):
    """(the image's shape, grids of 1 × C × H × W). `zooms` says how much each network enlarges the image."""
    grids = []
    for network, zoom in zooms.items():
        size = [round(zoom * side) for side in image.shape[1::-1]]
        if network == "ResNet-18":
            grids += networks.resnet18(image, size, precision, depth=3)
        else:
            grids.append(networks.dinov2(image, size, precision)[1])
    return image.shape[:2], [grid.float() for grid in grids]


def _rows_at(shape, grids, places):
    y, x = np.unravel_index(places, shape)
    points = torch.from_numpy(np.float32((2 * np.c_[x, y] + 1) / shape[::-1] - 1))[None, None]
    sampled = [functional.grid_sample(grid, points, "bilinear", "border", False) for grid in grids]
    return torch.cat(sampled, 1)[0, :, 0].T.numpy()


def fit(described, masks, places, C, area_power):
    """A function from an image's `features` to its labels. `places` are the flat indices to learn from.

    Strokes do not say how common a class is, so like fernery it can weigh each by a power of its area.
    """
    rows = np.concatenate([_rows_at(*own, at) for own, at in zip(described, places, strict=True)])
    labels = np.concatenate([mask.flat[at] for mask, at in zip(masks, places, strict=True)])
    scaler = StandardScaler().fit(rows)
    model = LogisticRegression(C=C, class_weight="balanced", max_iter=200, tol=1e-3)
    model.fit(scaler.transform(rows), labels)
    weights = torch.from_numpy(np.float32(model.coef_ / scaler.scale_))[..., None, None]
    biases = np.float32(model.intercept_ - model.coef_ @ (scaler.mean_ / scaler.scale_))

    def indices(shape, grids):
        """The model is linear, so it runs on each coarse grid, and only its answers are enlarged."""
        coarse = map(functional.conv2d, grids, weights.split([grid.shape[1] for grid in grids], 1))
        total = sum(functional.interpolate(own, shape, mode="bilinear") for own in coarse)
        return (total[0].permute(1, 2, 0).numpy() + biases).argmax(-1)

    if area_power:
        areas = sum(np.bincount(indices(*own).ravel(), minlength=len(biases)) for own in described)
        biases += area_power * np.log1p(areas)
    return lambda own: model.classes_[indices(*own)]
