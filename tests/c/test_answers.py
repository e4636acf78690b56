"""A C program gets Python's answers from every kind of model."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fernery
from c.jobs import OK, Job
from fernery.datasets.posters import camera, photograph, poster
from fixtures.samples import FIXTURES, STORED, sample_for

KINDS = ["classifier", "segmenter", "object_segmenter", "detector", "inspector", "planar_target"]
KINDS += ["patch_ferns", "forest", "ferns"]


def assert_near(actual, expected):
    """The program's library may come from another compiler than Python's."""
    assert_allclose(np.ravel(actual), np.ravel(expected), rtol=1e-4, atol=1e-4)


def as_input(model, values):
    return values if getattr(model, "gap_", None) else values[0]


def check_classifier(model, values, answer):
    (probabilities,), (familiarity,), (box,) = model.assess([values[0]])
    assert_near(answer["probabilities"], probabilities)
    expected = [probabilities.argmax(), probabilities.max(), familiarity, *box]
    assert_near(np.hstack(answer["classification"][0].item()), expected)


def check_segmenter(model, values, answer):
    images = [as_input(model, values)]
    assert len(np.unique(answer["labels"])) > 1
    assert_array_equal(answer["values"][answer["labels"]], model.predict(images)[0].ravel())
    assert_near(answer["probabilities"], model.predict_proba(images))
    assert_near(answer["uncertainty"], model.uncertainty(images))


def check_object_segmenter(model, values, answer):
    images, found = [as_input(model, values)], answer["measures"]
    table, axes = model.measure(images), "xyz" if model.gap_ else "xy"
    assert len(found) > 1
    assert_array_equal(answer["numbers"], model.predict(images)[0].ravel())
    columns = {"object": found["number"], "mean_0": answer["means"], "major_axis": found["axes"][:, 0]}
    columns |= {"angle": found["angle"], "touches_edge": found["touches_edge"]}
    columns["volume" if model.gap_ else "area"] = found["size"]
    columns["surface" if model.gap_ else "perimeter"] = found["boundary"]
    for place, axis in enumerate(axes):
        for end, field in {"": "centre", "0": "low", "1": "high"}.items():
            columns[axis + end] = found[field][:, place]
    for name, column in columns.items():
        assert_near(column, table[name])


def check_detector(model, values, answer, threshold=None):
    expected, found = model.detect(values[0], threshold), answer["detections"]
    assert len(found) > 0
    assert answer["best"].tobytes() == found[:1].tobytes()
    assert_array_equal(model.classes_[found["label"]], expected.labels)
    assert_near(found["box"], expected.boxes)
    assert_near(found["score"], expected.scores)
    assert_near(
        found["corners"], expected.corners if model.any_angle_ else found["box"][:, [0, 1, 2, 1, 2, 3, 0, 3]]
    )
    assert_near(found["angle"], expected.angles if model.any_angle_ else [0] * len(found))
    assert_near(answer["description"]["threshold"], model.threshold)


def check_inspector(model, values, answer):
    expected = model.inspect(values[0])
    assert len(expected.boxes) > 0
    for name in ("verdict", "inspection"):
        assert_near(answer[name].tolist(), [expected.score, 1])
    assert_near(answer["map"], expected.map)
    assert_near(answer["boxes"], expected.boxes)
    assert_near(answer["description"]["threshold"], model.threshold_)


def check_planar_target(model, values, answer):
    assert len(answer["poses"]) == 2
    for name, poses in {"pose": [model.locate(values[0])], "poses": model.locate_all(values[0])}.items():
        for field in answer[name].dtype.names:
            assert_near(answer[name][field], [getattr(pose, field) for pose in poses])


def check_patch_ferns(model, values, answer):
    assert_near(answer["probabilities"], model.predict_proba(list(values)))
    assert_near(answer["confidences"], model.confidence(list(values)))


def check_table(model, values, answer):
    assert answer["description"]["columns"] == model.n_features_in_
    assert_near(answer["probabilities"], model.predict_proba(values[0, ..., 0]))
    assert_array_equal(model.classes_[answer["row_labels"]], model.predict(values[0, ..., 0]))


CHECKS = [check_classifier, check_segmenter, check_object_segmenter, check_detector, check_inspector]
CHECKS += [check_planar_target, check_patch_ferns, check_table, check_table]


def check(model, values, answer):
    assert (answer["status"], answer["message"]) == (OK, "")
    kind, classes, _, _, gap = answer["description"].item()
    assert (KINDS[kind - 1], gap or None) == (model.kind, getattr(model, "gap_", None))
    assert classes == len(answer["names"])
    CHECKS[kind - 1](model, values, answer)


def rearranged(values):
    """The same values: as BGR with a fourth channel, bottom up; in planes, by columns; at an odd address."""
    padded = np.concatenate([values[::-1, ::-1, :, ::-1], values[..., :1]], axis=-1)
    yield padded[::-1, ::-1, :, -2::-1]
    yield values.T.copy().T
    if values.dtype != np.float64:
        yield np.pad(values.view(np.uint8), [(0, 0)] * 3 + [(1, 0)])[..., 1:].view(values.dtype)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_model_from_a_file_or_memory_on_any_layout(name, ask):
    path, values = FIXTURES / f"{name}.fern", np.ascontiguousarray(sample_for(name))
    others = [Job(path.read_bytes(), own, threads=2) for own in rearranged(values)]
    first, *rest = ask(Job(path, values, packed=True), *others)
    model = fernery.load(path)
    check(model, values, first)
    assert first["names"] == [str(label) for label in getattr(model, "classes_", [])]
    for answer in rest:
        assert answer.keys() == first.keys()
        for key in first:
            assert np.array(answer[key]).tobytes() == np.array(first[key]).tobytes(), key


@pytest.mark.parametrize("name", KINDS[:-2])
def test_words_and_floats(name, ask):
    path, values = FIXTURES / f"{name}.fern", np.ascontiguousarray(sample_for(name))
    inputs = [own for wide in (values * np.uint16(257), values / np.float32(255)) for own in rearranged(wide)]
    for own, answer in zip(inputs, ask(*(Job(path, own) for own in inputs)), strict=True):
        check(fernery.load(path), own, answer)


def test_tables_of_floats_and_bytes(ask):
    path, values = FIXTURES / "forest.fern", sample_for("forest")
    inputs = [np.float32(np.where(values > 1, np.nan, values)), np.uint8(abs(values) * 2)]
    for own, answer in zip(inputs, ask(*(Job(path, own) for own in inputs)), strict=True):
        check(fernery.load(path), own, answer)


def test_the_callers_threshold_counts(ask):
    scene, key = sample_for("detector"), sample_for("inspector")
    least = float(fernery.load(FIXTURES / "detector.fern").detect(scene[0]).scores[:2].mean())
    usual, fewer, lenient = ask(
        Job(FIXTURES / "detector.fern", scene),
        Job(FIXTURES / "detector.fern", scene, threshold=least),
        Job(FIXTURES / "inspector.fern", key, threshold=1e6),
    )
    assert len(fewer["detections"]) < len(usual["detections"])
    check_detector(fernery.load(FIXTURES / "detector.fern"), scene, fewer, least)
    assert (lenient["verdict"]["defective"], lenient["inspection"]["defective"], len(lenient["boxes"])) == (
        0,
        0,
        0,
    )


def test_the_callers_gap_counts(ask):
    path, values = FIXTURES / "object_segmenter_volumes.fern", sample_for("object_segmenter_volumes")
    (answer,) = ask(Job(path, values, gap=1.5))
    check(fernery.load(path).set_params(spacing=(1.5, 1, 1)), values, answer)


def test_an_empty_picture_has_no_pose(ask):
    (answer,) = ask(Job(FIXTURES / "planar_part.fern", np.zeros((1, 90, 90, 1), np.uint8)))
    assert (answer["status"], len(answer["pose"]), len(answer["poses"])) == (OK, 0, 0)


def test_paths_and_names_are_utf8(ask, tmp_path):
    archive, folder = fernery.load(FIXTURES / "segmenter.fern").to_archive(), tmp_path / "Größe 羊歯"
    archive.put_texts("classes/names", ["", "żółć", "葉"])
    folder.mkdir()
    archive.save(folder / "é.fern")
    shutil.copy(FIXTURES / "segmenter.png", folder / "й.fern")
    good, bad = ask(*(Job(folder / name, sample_for("segmenter")) for name in ("é.fern", "й.fern")))
    assert good["names"] == ["0", "żółć", "葉"]
    assert bad["message"] == f"{folder / 'й.fern'}: not a fernery model"


@pytest.mark.parametrize("threshold", [None, 0.9])
def test_tracking(threshold, ask):
    wall, card = poster(3, 160, 120) // 2 + np.uint8(40), poster(2, 80, 80)
    shots = [photograph(card, camera(card, (60 + 3 * n, 60), 0.5, 6 * n), wall) for n in range(5)]
    frames, box = np.array([*shots, wall, wall, shots[0]]), (40, 40, 80, 80)
    (answer,) = ask(Job(None, frames, box=box, threshold=threshold or -1))
    tracker = fernery.Tracker(lost_below=threshold, found_above=threshold)
    tracker.init(frames[0], box)
    expected = [
        (1, seen.confidence, *seen.box) if seen else (0,) * 6 for seen in map(tracker.update, frames[1:])
    ]
    assert set(answer["sightings"]["found"]) == {0, 1}
    assert_near([np.hstack(seen.item()) for seen in answer["sightings"]], expected)


def test_the_example(run, tmp_path):
    image = np.dstack([sample_for("classifier")[0, ..., 0]] * 3)
    image.tofile(tmp_path / "a.rgb")
    model, (height, width, _) = fernery.load(shutil.copy(FIXTURES / "classifier.fern", tmp_path)), image.shape
    name, probability = run("from_c", "classifier.fern", "a.rgb", width, height).stdout.split()
    assert name == model.predict([image])[0]
    assert float(probability) == pytest.approx(model.predict_proba([image]).max(), abs=1e-3)
    assert "outside its buffer" in run("from_c", "classifier.fern", "a.rgb", width, height + 1).stderr
