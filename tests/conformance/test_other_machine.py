"""A model made on one machine gives the same answers on another: pass `--exchange FOLDER` on both."""

import pickle

import numpy as np
import pytest

import fernery
from conformance.checks import agreement
from conformance.conftest import fit_once
from fernery import _core

ENOUGH_LABELS = 200


def varied_inputs(fitted):
    """Noisy blends of the subject's inputs, so that many are far less clear than those it learned from."""
    generator, known = np.random.default_rng(0), [*fitted.inputs, *fitted.training]
    for_each_pixel = len(fitted.subject.labels(fitted.model, known[:1])[0]) > ENOUGH_LABELS
    for number in range(10 if for_each_pixel else ENOUGH_LABELS):
        first = known[number % len(known)]
        alike = [other for other in known if other.shape == first.shape]
        blend = first + generator.uniform(0, 0.5) * (1.0 * alike[generator.integers(len(alike))] - first)
        noise = generator.normal(size=first.shape)
        yield (
            (blend + 4 * noise).clip(0, 255).astype(np.uint8)
            if first.dtype == np.uint8
            else blend + noise / 4
        )


def assert_labels_agree(actual, expected):
    """On 99% of the inputs, or of their pixels. Finding nothing is a label too."""
    assert sum(max(1, len(labels)) for labels in expected) >= ENOUGH_LABELS
    shares = [1 if a == b else agreement(a, b) for a, b in zip(actual, expected, strict=True)]
    assert np.mean(shares) >= 0.99


def test_the_narrowest_and_widest_vectors_give_the_same_labels(fitted):
    inputs, before = list(varied_inputs(fitted)), _core.simd_level()
    expected = fitted.subject.labels(fitted.model, inputs)
    _core.set_simd_level("baseline")
    try:
        model = type(fitted.model).from_archive(fitted.model.to_archive()).set_params(n_jobs=1)
        assert_labels_agree(fitted.subject.labels(model, inputs), expected)
    finally:
        _core.set_simd_level(before)


def test_a_model_from_elsewhere_answers_as_it_did_there(subject, fits, request):
    if (folder := request.config.getoption("--exchange")) is None:
        pytest.skip("compares two machines: .ci/emulate runs it")
    model, record = folder / f"{subject.name}.fern", folder / f"{subject.name}.pickle"
    if not model.exists():
        fitted = fit_once(subject, fits)
        inputs = [*fitted.inputs, *varied_inputs(fitted)]
        record.write_bytes(
            pickle.dumps((inputs, fitted.answers(inputs[:20]), subject.labels(fitted.model, inputs)))
        )
        fitted.model.save(model)
    inputs, answers, labels = pickle.loads(record.read_bytes())
    loaded = fernery.load(model)
    assert_labels_agree(subject.labels(loaded, inputs), labels)
    assert agreement(subject.answers(loaded, inputs[:20]), answers) >= 0.99
