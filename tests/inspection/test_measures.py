"""The core's measures, fusion and alignment against plain formulas."""

import numpy as np
import pytest
from scipy.ndimage import affine_transform, gaussian_filter

import fernery
from fernery._core import Execution
from fernery._core import inspect as native
from fernery.inspection.demo import draw_key

pytestmark = pytest.mark.usefixtures("simd_level")


@pytest.fixture(scope="module")
def fitted():
    generator = np.random.default_rng(0)
    images = [draw_key(generator, turn=3, side=96)[0][12:83, 5:90] for _ in range(21)]
    return fernery.Inspector(align="none", n_jobs=1).fit(images[1:]).to_archive(), images[0]


def gaussians(section, blocks):
    y, x = np.indices(blocks.shape[:2]) // section["tile"]
    products = np.einsum("yxij,yxj->yxi", section["whitening"][y, x], blocks - 64)
    return np.linalg.norm(products * section["scales"][y, x] + section["offsets"][y, x], axis=2)


def examples(section, blocks):
    padded = np.pad(section["examples"], [(0, 0), (1, 1), (1, 1), (0, 0)], "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
    apart = np.linalg.norm(around - blocks[..., None, None], axis=3).min(axis=(3, 4))
    return apart[np.argsort(apart.sum(axis=(1, 2)))[: section["neighbours"]]].min(axis=0)


def ranges(section, planes):
    return ((planes - section["usual"]) / (section["spreads"] + 1.0)).max(axis=0, initial=0)


def stored_blocks(section, blocks):
    words = np.linalg.norm(blocks[:, :, None] - section["words"], axis=3).argsort(axis=2, kind="stable")
    first, second = (
        np.linalg.norm(blocks[:, :, None] - section["blocks"][words[..., k]], axis=3).min(axis=2)
        for k in (0, 1)
    )
    return np.where(first > np.sort(first.ravel())[first.size * 7 // 8], np.minimum(first, second), first)


def test_maps_and_their_fusion_follow_their_formulas(fitted):
    archive, image = fitted
    describer = native.Describer(archive)
    parts = describer.describe(image)[1]
    (maps,) = native.measure(archive, describer, [parts], Execution(1))
    formulas, fused = [gaussians, gaussians, examples, ranges, ranges, ranges, stored_blocks], 0
    for at, (formula, found) in enumerate(zip(formulas, maps, strict=True)):
        section = archive.section(f"measure{at}")
        expected, blur = formula(section, parts[at % 6].astype(float)), float(section["blur"])
        expected = gaussian_filter(expected, blur, mode="nearest", radius=int(np.ceil(3 * blur)))
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
        excess = ((expected - archive[f"scale{at}/usual"]) * archive[f"scale{at}/gains"]).clip(0)
        step = 0.5 ** round(np.log2(len(maps[0]) / len(found)))
        fused += (
            affine_transform(excess, np.eye(2) * step, step / 2 - 0.5, maps[0].shape, order=1, mode="nearest")
            ** 4
        )
    score = native.fused_scores(archive, describer, [maps], [(0, 0, 0)])[0]
    assert score == pytest.approx(fused.max() ** 0.25, rel=1e-3)
    assert native.Inspector(archive).score(image, Execution(1)) == score


def test_a_plane_is_brought_to_rest_bilinearly():
    plane, (x, y, angle) = np.random.default_rng(0).random((21, 37), np.float32), (2.3, -4.1, 0.7)
    turn, centre = (
        np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]),
        np.array([10, 18]),
    )
    expected = affine_transform(plane, turn, centre + (y, x) - turn @ centre, order=1, mode="nearest")  # noqa: RUF005
    np.testing.assert_allclose(native.bring_to_rest(plane, (x, y, angle)), expected, atol=1e-4)


@pytest.mark.parametrize("pose", [(0, 0, 0), (9.3, -6.6, 2.1), (-12.5, 3.2, -3.13)], ids=str)
def test_a_pose_is_found_to_a_fraction_of_a_pixel(pose):
    template = draw_key(np.random.default_rng(0), turn=0, side=128)[0].mean(axis=2, dtype=np.float32)
    archive = fernery._core.Archive()
    archive["template"], archive["limits"] = template, np.float32([[-20, -20, -np.pi], [20, 20, np.pi]])
    back = -complex(*pose[:2]) * np.exp(-1j * pose[2])
    moved = 0.7 * native.bring_to_rest(template, (back.real, back.imag, -pose[2])) + 20
    found = native.Aligner(archive, 128, 128).locate(moved)
    np.testing.assert_allclose(found[:2], pose[:2], atol=0.1)
    assert found[2] == pytest.approx(pose[2], abs=0.005)
