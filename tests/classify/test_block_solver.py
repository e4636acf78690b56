"""The solver for large sets, with its sizes turned down so that small ones reach it."""

import shutil

import numpy as np
import pytest

from classify.scenes import overlaps, patterns
from fernery import Classifier
from fernery.classify import block_solver, default_recipe
from fernery.classify.labelled_set import Labelling
from fernery.classify.spill import spilled
from fernery.training.descriptions import Descriptions
from fernery.training.ridge import RidgeClassifier

PARTS = [2048, 64]


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    for name, size in {"MOST_EXACT": 40, "SAMPLE": 32, "BLOCK": 24}.items():
        monkeypatch.setattr(block_solver, name, size)


def noisy_rows(labels, seed, signal=1.2):
    centres = np.random.default_rng(0).normal(0, signal, (4, sum(PARTS)))
    values = centres[labels] + np.random.default_rng([1, seed]).normal(64, 14, (len(labels), sum(PARTS)))
    return Descriptions(values.clip(1, 127).astype(np.uint8), np.full((len(labels), 2), 1e-3, "f"), PARTS)


def singly(rows):
    return (rows.take(slice(i, i + 1)) for i in range(len(rows.bytes)))


def fit(rows, labels):
    return RidgeClassifier(rows, np.ones(2), np.eye(4)[labels], 1)


def solve(rows, labels, sampled, groups=None):
    everything, first, rest = Labelling.of(labels, groups), slice(sampled), slice(sampled, None)
    sample = fit(rows.take(first), labels[first])
    return block_solver.solve_in_blocks(
        everything.take(first), sample, everything.take(rest), singly(rows.take(rest))
    )


def test_spilled_rows_come_back():
    rows, order = noisy_rows(np.arange(9) % 4, 0), np.array([8, 0, 3, 3])
    with spilled(singly(rows), 9, PARTS) as stored:
        for found, expected in zip(stored.take(order), rows.take(order), strict=True):
            np.testing.assert_array_equal(found, expected)


def test_blocks_come_close_to_the_exact_solution():
    labels = np.arange(400) % 4
    rows, new = noisy_rows(labels, 0), noisy_rows(labels, 1)
    exact, blockwise, sample_alone = (
        model.linear().scores(new, 1)
        for model in (
            fit(rows, labels),
            solve(rows, labels, 40).final,
            fit(rows.take(slice(40)), labels[:40]),
        )
    )
    rates = [np.mean(scores.argmax(axis=1) == labels) for scores in (exact, blockwise, sample_alone)]
    assert rates[1] > rates[0] - 0.02 > rates[2] + 0.1
    assert np.corrcoef(exact.ravel(), blockwise.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("originals", [400, 40])
def test_held_out_scores_know_nothing_of_random_labels_even_among_copies(originals):
    order = np.arange(400) % originals
    labels, rows = order % 4, noisy_rows(np.arange(originals) % 4, 0, signal=0).take(order)
    checked, final, others = solve(rows, labels, 40)
    assert others == originals - 40
    assert np.mean(checked.held_out(np.arange(40).reshape(-1, 4)).argmax(axis=1) == labels[:40]) < 0.5
    assert np.mean(final.linear().scores(rows, 1).argmax(axis=1) == labels) > 0.95


def test_the_samples_groups_are_kept_out_of_its_held_out_scores():
    labels, groups = np.arange(120) % 4, np.r_[np.arange(40), np.arange(80)]
    rows = noisy_rows(labels, 0)
    changed = noisy_rows(labels, 0)
    changed.bytes[40:80] = noisy_rows(labels, 1).bytes[40:80]
    first, second = (solve(each, labels, 40, groups) for each in (rows, changed))
    np.testing.assert_array_equal(first.checked.linear().weights, second.checked.linear().weights)
    assert not np.array_equal(first.final.linear().weights, second.final.linear().weights)
    assert first.other_specimens == 40


def test_a_large_set_with_a_rare_class_gives_one_model_on_any_threads():
    labels, new = np.append(np.arange(90) % 3, [3] * 4), np.arange(24) % 4
    images = patterns(labels, 0, side=70)[0]
    one, two = (Classifier(n_jobs=n_jobs).fit(images, labels) for n_jobs in (1, 2))
    assert one.to_archive().section("stacked").to_bytes() == two.to_archive().section("stacked").to_bytes()
    assert one.score(patterns(new, 1, side=70)[0], new) > 0.9
    assert one.cv_score_ > 0.9


@pytest.mark.parametrize(("known", "least"), [(True, 0.65), (False, 0.45)])
def test_every_image_of_a_large_set_gets_its_region(known, least):
    labels = np.arange(64) % 4
    (images, boxes), (new_images, new_boxes) = patterns(labels, 0), patterns(labels[:16], 1)
    model = Classifier(roi=True, augment=False).fit(images, labels, boxes if known else None)
    assert overlaps(model.regions_, boxes).mean() > (0.999 if known else least)
    assert overlaps(model.locate(new_images), new_boxes).mean() > least
    assert model.score(new_images, labels[:16]) > 0.9


def test_a_full_disk_is_reported_before_the_work(monkeypatch):
    labels = np.arange(48) % 4
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(OSError, match=r"temporary space.*TMPDIR"):
        Classifier().fit(patterns(labels, 0)[0], labels)


def test_a_small_set_needs_no_temporary_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    labels = np.arange(8) % 2
    assert Classifier().fit(patterns(labels, 0)[0], labels).classes_.tolist() == [0, 1]


def test_too_many_classes_are_refused():
    count = default_recipe.MAX_CLASSES + 1
    with pytest.raises(ValueError, match="at most 2000 classes"):
        Classifier().fit([np.zeros((8, 8), np.uint8)] * count, np.arange(count))
