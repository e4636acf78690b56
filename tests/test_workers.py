"""The parallel loop on other processes, and on a Dask cluster on loopback."""

import os
import signal
import time
import uuid

import joblib
import numpy as np
import pytest

from classify.scenes import draw_plant
from fernery.io.images import map_images, write_image
from fernery.parallel import on_cluster, ordered_map


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason='needs pip install ".[dask]"')
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        yield local


def heavy_model():
    """A function of 2 MB that tells which process it runs in, and which unpickled copy it is."""

    class Model:
        def __init__(self, weights):
            self.weights, self.copy = weights, uuid.uuid4()

        def __reduce__(self):
            return Model, (self.weights,)

        def __call__(self, item):
            time.sleep(0.02)
            return int(self.weights[item]), os.getpid(), self.copy

    return Model(np.arange(250_000))


def assert_sent_once():
    values, processes, copies = zip(*ordered_map(heavy_model(), range(40), None), strict=True)
    assert values == tuple(range(40))
    assert os.getpid() not in processes
    assert len(set(copies)) == len(set(processes))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_each_process_unpickles_a_model_once(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert_sent_once()


def test_a_cluster_of_one_thread_does_the_work():
    distributed = pytest.importorskip("distributed", reason='needs pip install ".[dask]"')
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    local = distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options)
    with local, on_cluster(local.scheduler_address):
        assert_sent_once()


def test_each_worker_unpickles_a_model_once(cluster):
    with on_cluster(cluster.scheduler_address):
        assert_sent_once()


def test_workers_find_relative_paths_and_name_bad_files(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("a.png", np.zeros((2, 3), np.uint8))
    (tmp_path / "b.png").touch()
    with on_cluster(cluster.scheduler_address):
        assert list(map_images(np.shape, ["a.png", np.zeros((90, 80))], n_jobs=1)) == [(2, 3), (90, 80)]
        with pytest.raises(ValueError, match=r"b\.png: cannot read"):
            list(map_images(np.shape, ["a.png", "b.png"], n_jobs=1))


def test_commands_on_a_cluster_give_the_local_result(cluster, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    for index, kind in enumerate(["fern", "grass"] * 4):
        write_image(f"photos/{kind}/{index}.png", draw_plant(kind, generator))

    def results(*options):
        trained = cli("train", "classify", "photos", "-o", "model.fern", *options)
        predicted = cli("predict", "model.fern", "photos", *options)
        scored = cli("splits", "photos", "--per-class", 3, "--repeats", 2, *options)
        assert (trained.status, predicted.status, scored.status) == (0, 0, 0)
        return (tmp_path / "model.fern").read_bytes(), predicted.out, scored.out

    def tasks_run():
        return sum(sum(prefix.state_counts.values()) for prefix in cluster.scheduler.task_prefixes.values())

    local, before = results(), tasks_run()
    assert results("--scheduler", cluster.scheduler_address) == local
    assert tasks_run() > before


def test_a_worker_killed_midway_loses_nothing(cluster):
    values = []
    with on_cluster(cluster.scheduler_address):
        for value, process, _ in ordered_map(heavy_model(), range(120), None):
            values.append(value)
            if value == 5:
                assert process in [worker.pid for worker in cluster.workers.values()]
                os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))
    assert values == list(range(120))
