"""A damaged file gives an error, even when its checksum is right."""

import contextlib
from functools import partial

import pytest

import fernery
from conformance.checks import cap_memory, in_forked_child
from conformance.damage import damaged_copies
from fixtures.samples import FIXTURES, sample_for


def test_a_cut_or_altered_file_is_named(fitted, tmp_path):
    whole, path = fitted.model.to_archive().to_bytes(), tmp_path / "damaged.fern"
    middle = len(whole) // 2
    for data in (b"", whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
        path.write_bytes(data)
        with pytest.raises(fernery.ModelError, match=r"damaged\.fern"):
            fernery.load(path)


def try_damage(model, count, use):
    def check(say):
        cap_memory(2**31)
        for done, archive in damaged_copies(model.to_archive(), count):
            say(done)
            try:
                damaged = type(model).from_archive(archive)
            except fernery.ModelError:
                continue
            with contextlib.suppress(ValueError):
                use(damaged.set_params(n_jobs=1))

    in_forked_child(check, seconds=60)


def test_damage_behind_a_right_checksum_is_refused_or_harmless(fitted, request):
    try_damage(fitted.model, request.config.getoption("--damage"), partial(fitted.answers, fitted.inputs[:1]))


@pytest.mark.parametrize(
    "name", ["classifier_learned", "detector_verified", "object_segmenter_volumes", "segmenter_volumes"]
)
def test_so_is_damage_to_forms_and_depths_that_no_subject_has(name, request):
    values = sample_for(name)
    inputs = [values if len(values) > 1 else values[0]]
    model = fernery.load(FIXTURES / f"{name}.fern")
    try_damage(model, request.config.getoption("--damage"), lambda damaged: damaged.predict(inputs))
