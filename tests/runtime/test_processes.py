"""Work of many short calls runs in processes, and behaves as it does in one."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock

from silentspeech.errors import InputError
from silentspeech.runtime.notes import collecting_warnings, noting_warnings
from silentspeech.runtime.processes import Local

PRELUDE = """
import logging, os, sys, time
from silentspeech.runtime.execution import open_workers
"""
MANY = range(600)


def script(body):
    """It has no `__main__` guard, as a notebook's cell or a first script has none."""
    return [sys.executable, "-c", PRELUDE + body]


def elsewhere(work):
    """`work`, in a worker. In this process an item only takes time, so that the workers can start."""

    def function(parent, item):
        return time.sleep(0.2) if os.getpid() == parent else work(item)

    function.__module__ = "os"
    return Local(2).map_apart(function, os.getpid(), MANY)


def test_little_work_starts_no_process():
    assert set(Local(2).map_apart(lambda *_: os.getpid(), None, range(50))) == {os.getpid()}


def test_processes_serve_a_thread_as_they_do_in_the_studio():
    with ThreadPoolExecutor(1) as thread:
        workers = thread.submit(lambda: set(elsewhere(lambda _: os.getpid()))).result()
    assert workers - {None}


def test_without_logging_set_up_a_warning_is_shown_once():
    body = """
from silentspeech.runtime.notes import collecting_warnings
def work(parent, number):
    logging.getLogger("silentspeech.a").warning("%d", number)
    return os.getpid() != parent or time.sleep(0.2)
with open_workers(2) as workers, collecting_warnings(), collecting_warnings():
    print(list(workers.map_apart(work, os.getpid(), range(300)))[-1])
"""
    done = subprocess.run(script(body), capture_output=True, text=True)
    assert (done.stdout, done.stderr.split()) == ("True\n", [str(number) for number in range(300)])


def test_a_thread_notes_only_its_own_warnings():
    both = threading.Barrier(2, timeout=60)

    def warn(name):
        both.wait()
        logging.getLogger("silentspeech").warning(name)
        both.wait()

    assert [noted for _, noted in Local(2).map(noting_warnings, warn, "ab")] == [["a"], ["b"]]


def test_results_and_warnings_come_once_and_in_order():
    def work(number):
        if number > 500 and number % 40 == 3:
            logging.getLogger("silentspeech.test").warning("100%% odd: %d", number)
        return 2 * number

    with collecting_warnings() as notes:
        assert list(elsewhere(work))[500:] == list(range(1000, 1200, 2))
    assert notes == ["100% odd: 523", "100% odd: 563"]


def test_an_error_keeps_its_kind_and_its_words(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        list(elsewhere(lambda _: (tmp_path / "a").read_text()))
    assert caught.value.filename == str(tmp_path / "a")


def test_a_killed_worker_is_a_clear_error_and_the_next_job_gets_new_ones():
    with pytest.raises(InputError, match="worker process was killed"):
        list(elsewhere(lambda _: os.kill(os.getpid(), signal.SIGKILL)))
    assert list(elsewhere(str))[-1] == "599"


def test_the_workers_of_a_killed_job_do_not_hold_its_folder(tmp_path):
    body = """
from silentspeech.runtime.workspace import claim
def work(parent, _):
    if os.getpid() != parent:
        os.write(1, b"working\\n")
    time.sleep(0.2)
with open_workers(2) as workers, claim(sys.argv[1], "run"):
    list(workers.map_apart(work, os.getpid(), range(900)))
"""
    with subprocess.Popen(
        [*script(body), tmp_path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as job:
        assert job.stdout.readline() == b"working\n"
        job.kill()
        job.wait()
        with FileLock(tmp_path / ".ssi" / "lock", timeout=0) as lock:
            assert lock.is_locked
        job.communicate(timeout=90)  # the pipe closes when the last worker has gone


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C is sent as a signal")
def test_ctrl_c_ends_busy_workers_without_a_word():
    body = """
from silentspeech.api import features
from silentspeech.cli.main import main
def work(parent, _):
    if os.getpid() != parent:
        os.write(1, b"working\\n")
        time.sleep(60)
    time.sleep(0.2)
def job(*_, **__):
    with open_workers(2) as workers:
        list(workers.map_apart(work, os.getpid(), range(900)))
features.write_features = job
main()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*script(body), "features", "a", "b"], start_new_session=True, **pipes) as job:
        assert job.stdout.readline() == b"working\n"
        os.killpg(job.pid, signal.SIGINT)  # as a terminal sends it
        assert job.communicate(timeout=30)[1] == b""  # the pipes close when the last worker has gone
        assert job.returncode == 130
