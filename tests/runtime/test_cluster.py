"""Local workers and a real Dask cluster on loopback give the same result."""

import json
import logging
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client

import silentspeech
import synthetic
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.notes import collecting_warnings
from synthetic import tree


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler, and its two worker processes."""
    dask, card = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", card]
    scheduler = [*dask, "scheduler", *shared, "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", *shared, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    processes = [subprocess.Popen(line, stderr=subprocess.DEVNULL) for line in (scheduler, worker, worker)]
    try:
        deadline = time.monotonic() + 120
        while not (card.exists() and card.read_text().strip().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_do_not_depend_on_where_the_work_runs_even_if_a_worker_dies(
    cluster, tmp_path, processes_at_once
):
    address, workers = cluster
    table = synthetic.write_corpus(tmp_path, splits=(150, 6, 20), noise=1.2)
    recipe = silentspeech.load_recipe("standard", {"lexicon": tmp_path / "lexicon.txt"})
    for jobs in (1, 2):
        silentspeech.run(table, tmp_path / str(jobs), recipe, jobs=jobs)
    assert tree(tmp_path / "1") == tree(tmp_path / "2")

    steps = []

    def kill_on_the_way(task, done, total):
        if task.startswith("Train"):
            steps.append(done)
        if len(steps) == 3:
            workers[0].kill()

    with silentspeech.listening(kill_on_the_way):
        silentspeech.run(table, tmp_path / "cluster", recipe, cluster=address)
    assert workers[0].poll() is not None
    assert tree(tmp_path / "cluster") == tree(tmp_path / "1")
    decoded = [silentspeech.decode(tmp_path / "1", table, split="test", cluster=at) for at in (None, address)]
    assert decoded[0] == decoded[1]

    def warn(_, name):
        logging.getLogger("silentspeech").warning("%s is odd.", name)

    with open_workers(cluster=address) as remote, collecting_warnings() as notes:
        list(remote.map(warn, None, "ab"))
    assert notes == ["a is odd.", "b is odd."]


def test_an_unreachable_scheduler_is_a_clear_error(ssi, tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and never listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        done = ssi("features", synthetic.write_corpus(tmp_path), tmp_path / "out", "--cluster", address)
    assert done.status == 1
    assert f"No Dask scheduler answers at {address}" in done.err
