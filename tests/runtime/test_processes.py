"""Work of many short calls runs in forked processes, and behaves as it does in one."""

import logging
import os
import signal
import subprocess
import sys
import threading

import pytest
from filelock import FileLock

from silentspeech.errors import InputError
from silentspeech.runtime.notes import collecting_warnings, noting_warnings
from silentspeech.runtime.processes import Local

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

PRELUDE = """
import os, sys, time
from silentspeech.runtime.execution import open_workers
"""


def script(body):
    return [sys.executable, "-c", PRELUDE + body]


def test_a_plain_script_forks_again_after_threads_and_after_processes():
    body = """
with open_workers(2) as workers:
    for _ in range(2):
        list(workers.map(max, 0, range(9)))
        first, *others = workers.map_apart(lambda *_: os.getpid(), None, range(9))
        print(first == os.getpid() and first not in others)
"""
    assert subprocess.run(script(body), capture_output=True, text=True, check=True).stdout == "True\nTrue\n"


def test_workers_do_not_wait_for_threads_that_torch_had_in_the_parent():
    pytest.importorskip("torch")
    body = """
import torch
torch.set_num_threads(2)
with open_workers(2) as workers:
    print(set(workers.map_apart(lambda ones, _: (ones @ ones).mean().item(), torch.ones(512, 512), range(9))))
"""
    assert subprocess.run(script(body), capture_output=True, text=True, timeout=120).stdout == "{512.0}\n"


def test_without_logging_set_up_a_warning_is_shown_once():
    body = """
import logging
from silentspeech.runtime.notes import collecting_warnings
with open_workers(2) as workers, collecting_warnings(), collecting_warnings():
    list(workers.map_apart(lambda _, n: logging.getLogger("silentspeech.a").warning(n), None, "abcdef"))
"""
    assert subprocess.run(script(body), capture_output=True, text=True).stderr.split() == list("abcdef")


def test_a_thread_notes_only_its_own_warnings():
    both = threading.Barrier(2, timeout=60)

    def warn(name):
        both.wait()
        logging.getLogger("silentspeech").warning(name)
        both.wait()

    assert [noted for _, noted in Local(2).map(noting_warnings, warn, "ab")] == [["a"], ["b"]]


def test_beside_another_thread_the_work_stays_in_this_process():
    body = """
import threading
threading.Thread(target=time.sleep, args=[600], daemon=True).start()
with open_workers(2) as workers:
    print(set(workers.map_apart(lambda *_: os.getpid(), None, range(9))) == {os.getpid()})
"""
    assert subprocess.run(script(body), capture_output=True, text=True, check=True).stdout == "True\n"


def test_results_and_warnings_come_once_and_in_order(forking, tmp_path):
    def work(factor, number):
        if number % 10 == 3:
            logging.getLogger("silentspeech.test").warning("100%% odd: %d", number)
        return factor * number

    log = logging.FileHandler(tmp_path / "log")
    logging.root.addHandler(log)
    try:
        with collecting_warnings() as notes:
            assert list(Local(3).map_apart(work, 2, range(30))) == list(range(0, 60, 2))
    finally:
        logging.root.removeHandler(log)
        log.close()
    assert notes == ["100% odd: 3", "100% odd: 13", "100% odd: 23"]
    assert (tmp_path / "log").read_text().splitlines() == notes


def test_an_error_keeps_its_kind_and_its_words(forking, tmp_path):
    (tmp_path / "z").touch()
    with pytest.raises(FileNotFoundError) as caught:
        list(Local(2).map_apart(lambda folder, name: (folder / name).read_text(), tmp_path, ["z", *"abcd"]))
    assert caught.value.filename == str(tmp_path / "a")


def test_a_killed_worker_is_a_clear_error(forking):
    with pytest.raises(InputError, match="worker process was killed"):
        list(
            Local(2).map_apart(lambda _, late: late and os.kill(os.getpid(), signal.SIGKILL), None, range(9))
        )


def test_workers_end_with_a_killed_job_and_free_its_folder(tmp_path):
    body = """
from silentspeech.runtime.workspace import claim
def work(_, late):
    if late:
        os.write(1, b"working\\n")
        time.sleep(600)
with open_workers(2) as workers, claim(sys.argv[1], "run"):
    list(workers.map_apart(work, None, range(9)))
"""
    with subprocess.Popen([*script(body), tmp_path], stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"working\n"
        job.kill()
        job.communicate(timeout=60)  # the pipe closes when the last worker has gone
    with FileLock(tmp_path / ".ssi" / "lock", timeout=0) as lock:
        assert lock.is_locked
