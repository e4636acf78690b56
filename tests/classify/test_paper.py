from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from sklearn.svm import SVC

import fernery
from classify.scenes import patterns
from fernery._core import Archive, Execution, ModelError, PixelRange
from fernery._core.classify import Classifier
from fernery._core.paper_classifier import Describer, PaperClassifier
from fernery.classify.labelled_set import Labelling
from fernery.classify.paper import recipe
from fernery.classify.paper.examples import DescribedSet
from fernery.classify.paper.recipe import fit_learner
from fernery.classify.settings import PaperSettings, method_settings
from fernery.features.pyramids import phog
from fernery.kernels.pyramid import pyramid_kernel

RANGE = PixelRange()
QUICK = PaperSettings(cues=("shape180",), roi=False, augment=False, n_estimators=20, fern_bits=4)


def scenes(labels, seed=0, side=90):
    """Rings, bars or crosses, each somewhere among stray lines, and their boxes."""
    random, images, boxes = np.random.default_rng(seed), [], []
    for label in labels:
        image = np.full((150, 200, 3), 90, np.uint8)
        for ends in random.integers(0, 200, (8, 2, 2)).tolist():
            cv2.line(image, *ends, (130, 110, 130), 2)
        x, y = random.integers(0, (201 - side, 151 - side)).tolist()
        figure = image[y : y + side, x : x + side]
        for k in range(5, side // 2, 12):
            if label == 0:
                cv2.circle(figure, (side // 2, side // 2), k, (250, 250, 0), 3)
            elif label == 1:
                cv2.line(figure, (0, 2 * k), (side, 2 * k), (0, 250, 250), 3)
            else:
                cv2.rectangle(figure, (k, k), (side - k, side - k), (250, 0, 250), 3)
        images.append(image)
        boxes.append((x, y, x + side, y + side))
    return images, np.float32(boxes)


def train(images, labels, boxes, settings, threads, seed):
    """(the model's section, its regions, held-out labels)."""
    section, held_out, regions = recipe.train(
        images, Labelling.of(labels, None, threads, seed), boxes, RANGE, settings
    )
    return section, regions, held_out.labels


def mean_iou(a, b):
    a, b = np.asarray(a), np.asarray(b)
    shared = np.clip(np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]), 0, None).prod(1)
    return (shared / ((a[:, 2:] - a[:, :2]).prod(1) + (b[:, 2:] - b[:, :2]).prod(1) - shared)).mean()


def classify_all(section, images, classes=3):
    """(labels, probabilities, boxes) from a learner's section of a model."""
    archive = Archive()
    archive.put_text("kind", "classifier")
    archive.put_text("method", "pyramid")
    archive.put_texts("classes", map(str, range(classes)))
    archive.put_section("pyramid", section)
    RANGE.write(archive, "range")
    probabilities, _, boxes = map(np.array, zip(*map(Classifier(archive).assess, images), strict=True))
    return probabilities.argmax(axis=1), probabilities, boxes


@pytest.mark.parametrize(
    ("learner", "tests"),
    [
        *((name, "entropy") for name in ("ferns", "forest", "svm")),
        ("ferns", "learned"),
        ("forest", "learned"),
    ],
)
def test_given_boxes_it_names_and_finds_new_objects(learner, tests):
    labels, truth = np.arange(18) % 3, np.arange(9) % 3
    images, boxes = scenes(labels)
    settings = replace(QUICK, learner=learner, tests=tests, augment=True, fern_bits=12)
    archive, regions, held_out = train(images, labels, boxes, settings, 1, 0)
    np.testing.assert_allclose(regions, boxes, atol=1e-3)
    assert (held_out == labels).mean() > 0.8
    images, boxes = scenes(truth, seed=1)
    found, probabilities, windows = classify_all(archive, images)
    assert (found == truth).mean() > 0.8
    assert np.array_equal(probabilities.argmax(1), found)
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    assert mean_iou(windows, boxes) > 0.45  # the whole image has 0.27


def test_the_whole_recipe_runs_on_two_classes_of_three_and_any_image():
    labels = np.arange(6) % 2
    images, _ = scenes(labels, side=140)
    images[0] = images[0][..., 0]
    archive, regions, held_out = train(images, labels, None, PaperSettings(), 2, 0)
    assert regions.shape == (6, 4)
    assert held_out.shape == (6,)
    assert np.array_equal(classify_all(archive, images, 2)[0], labels)
    odd = [np.zeros(shape, np.uint8) for shape in [(1, 1), (193, 16, 2), (3, 5000, 7)]]
    for image, (x0, y0, x1, y1) in zip(odd, classify_all(archive, odd, 2)[2], strict=True):
        assert 0 <= x0 < x1 <= image.shape[1]
        assert 0 <= y0 < y1 <= image.shape[0]


def find_regions(images, labels, pixel_range, settings, threads, seed):
    """The region search alone, in the images' pixels."""
    described = DescribedSet.of(images, pixel_range, settings.cues, False, threads, seed)
    return described.to_own_pixels(
        described.find_regions(np.asarray(labels), settings.roi_neighbours, threads)
    )


def test_the_region_search_closes_in_on_what_a_class_shares():
    labels = np.arange(16) % 2 * 2
    images, boxes = scenes(labels)
    assert mean_iou(find_regions(images, labels, RANGE, QUICK, 2, 0), boxes) > 0.4


def test_an_image_alone_in_its_class_keeps_its_whole_region():
    labels = np.array([0, 0, 0, 1])
    for learner in ("ferns", "forest", "svm"):
        settings = replace(QUICK, learner=learner, roi=True)
        _, regions, _ = train(scenes(labels)[0], labels, None, settings, 1, 0)
        assert regions[3].tolist() == [0, 0, 200, 150]


@pytest.mark.parametrize(
    ("changes", "remembered"),
    [
        ({"roi": True, "learner": "svm"}, 0.9),
        ({"augment": True, "fern_bits": 20}, 0.9),
        ({"augment": True, "tests": "learned"}, 0.6),  # a regularised fit learns less of the noise
    ],
)
def test_held_out_labels_are_at_chance_when_labels_mean_nothing(changes, remembered):
    labels = np.arange(36) % 4
    images, _ = scenes(np.zeros(36))
    archive, regions, held_out = train(images, labels, None, replace(QUICK, **changes), 2, 0)
    describer, windows = (
        Describer(archive),
        np.tile([0, 0, 200, 150], (36, 1)) if regions is None else regions,
    )
    seen = [
        describer.pool(describer.describe(image, RANGE, 0), [window * [1.5, 230 / 150, 1.5, 230 / 150]])[0]
        for image, window in zip(images, windows, strict=True)
    ]
    assert (PaperClassifier(archive).scores(np.array(seen)).argmax(1) == labels).mean() > remembered
    assert (held_out == labels).mean() < 0.45


def test_pooled_windows_match_the_phog_of_the_image(simd_level):
    image = cv2.resize(scenes([0])[0][0], (300, 240))
    cues = Archive()
    cues["cues"] = np.uint8([2, 3])
    describer = Describer(cues)
    described = describer.describe(image, RANGE, 0)
    pooled = describer.pool(described, [(0, 0, 300, 240), (150, 120, 300, 240)])
    gains = np.repeat(255 * 4 ** np.arange(3), 20 * 4 ** np.arange(3))
    np.testing.assert_allclose(pooled[0, :420], np.minimum(255, phog(image, top_level=2) * gains), atol=0.51)
    corner = phog(image, bins=40, full_turn=True, top_level=1)[-40:]
    np.testing.assert_allclose(pooled[1, 1700:1740], corner / corner.sum() * 255 * 2**0.5, atol=0.51)
    assert np.bincount(describer.groups).tolist() == [20, 80, 320, 1280, 40, 160, 640, 2560]


def test_learned_tests_see_the_bins_roots(simd_level):
    cues = Archive()
    cues["cues"] = np.uint8([2])
    bins = np.random.default_rng(0).integers(0, 256, (3, 1700), np.uint8)
    roots, _, parts = Describer(cues).rooted(bins)
    np.testing.assert_allclose(roots, 64 + np.sqrt(bins.astype(float)) * 63 / 16, atol=0.501)
    assert parts == [20, 80, 320, 1280]


def test_a_stored_model_with_learned_tests_still_opens(simd_level):
    model = fernery.load(Path(__file__).parents[1] / "fixtures" / "classifier_learned.fern")
    assert model.predict(patterns([0, 1, 1, 0], 5, side=56)[0]).tolist() == [
        "upright",
        "level",
        "level",
        "upright",
    ]


def test_turning_an_image_turns_its_edges():
    cues = Archive()
    cues["cues"] = np.uint8([3])
    describer, step = Describer(cues), np.tile(np.repeat(np.uint8([40, 200]), 150), (300, 1))
    for degrees, expected in [(0, 0), (9, 1), (-18, 38)]:
        assert (
            describer.pool(describer.describe(step, RANGE, degrees), [(0, 0, 300, 300)])[0, :40].argmax()
            == expected
        )


def test_the_core_gives_scikit_learns_svm_scores(simd_level):
    labels = np.arange(12) % 3
    described = DescribedSet.of(scenes(labels)[0], RANGE, QUICK.cues, False, 1, 0)
    model = PaperClassifier(fit_learner(described, Labelling.of(labels), None, replace(QUICK, learner="svm")))
    kernel = pyramid_kernel(
        described.table(described.whole_images(), False) * Describer(described.cues).weights
    )
    expected = [
        SVC(C=10, kernel="precomputed").fit(kernel, labels == c).decision_function(kernel) for c in range(3)
    ]
    found, _ = model.judge([image.upright for image in described.images], Execution(1))
    np.testing.assert_allclose(found, np.transpose(expected), atol=5e-3)


@pytest.mark.parametrize("learner", ["ferns", "forest", "svm"])
def test_threads_change_nothing(learner):
    labels = np.arange(6) % 2
    settings = replace(QUICK, learner=learner, roi=True, augment=True, tests="random")
    one, two = (train(scenes(labels)[0], labels, None, settings, n, 5)[0].to_bytes() for n in (1, 2))
    assert one == two


def test_a_saved_model_gives_its_recorded_answers(simd_level):
    model = fernery.load(Path(__file__).parents[1] / "fixtures" / "classifier_paper.fern")
    images, _ = scenes([0, 1], seed=1)
    assert model.predict(images).tolist() == ["rings", "bars"]
    np.testing.assert_allclose(model.predict_proba(images).max(axis=1), [0.954, 0.922], atol=0.02)
    np.testing.assert_allclose(model.locate(images), [[113, 7, 193, 98], [53, 46, 133, 137]], atol=8)


@pytest.fixture(scope="module")
def svm_with_ferns():
    labels = np.arange(6) % 2
    images, boxes = scenes(labels)
    return train(images, labels, boxes, replace(QUICK, learner="svm"), 1, 0)[0]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("cues", lambda cues: np.uint8([3])),
        ("cues", lambda cues: np.uint8([2, 2])),
        ("cues", lambda cues: np.uint8([0, 2])),
        ("cues", lambda cues: cues[:0]),
        ("learner", lambda text: text[:-1]),
        ("sharpness", lambda value: value * np.nan),
        ("window_tenths", lambda tenths: np.uint8([[9, 9], [5, 10]])),
        ("svm/beta", lambda value: value * 0),
        ("svm/support", lambda rows: rows[:-1]),
        ("svm/coefficients", lambda rows: rows + np.inf),
        ("svm/intercepts", lambda row: row[:1]),
    ],
)
def test_a_damaged_model_is_refused(svm_with_ferns, name, damage):
    archive = svm_with_ferns.copy()
    archive[name] = damage(archive[name])
    with pytest.raises(ModelError):
        PaperClassifier(archive)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"learner": "fern"}, "did you mean 'ferns'"),
        ({"cues": ["grey", "color"]}, "did you mean 'colour'"),
        ({"cues": ()}, "cues must list"),
        ({"tests": "gini"}, "entropy, random"),
        ({"tests": "learned", "learner": "svm"}, "an SVM has no tests"),
        ({"augment": 10}, "augment"),
        ({"roi_neighbours": 0}, "roi_neighbours"),
        ({"fern_bits": 25}, "fern_bits"),
        ({"n_estimators": 1.5}, "n_estimators"),
    ],
)
def test_bad_settings_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        method_settings("paper", arguments)


def test_an_svm_too_large_is_refused_before_any_image_is_read():
    with pytest.raises(ValueError, match="at most 15000 examples"):
        train(
            ["absent.png"] * 1400,
            np.arange(1400) % 2,
            None,
            PaperSettings("svm", augment=True),
            1,
            0,
        )
