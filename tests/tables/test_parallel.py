import subprocess
import sys
import threading

import pytest
from joblib import parallel_config

from certlearn.tables import read_as
from certlearn.tables.parallel import in_parallel
from certlearn.tables.settings import read_options


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("joblib._parallel_backends.cpu_count", lambda: 2)


def test_jobs_run_side_by_side_with_the_callers_options():
    both = threading.Barrier(2, timeout=30)

    def work(number):
        both.wait()
        return number, read_options().encoding

    with read_as(encoding="cp1250"):
        assert list(in_parallel(work, range(6))) == [(number, "cp1250") for number in range(6)]


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "sequential"}])
def test_a_request_for_one_job_is_kept(config):
    with parallel_config(**config):
        assert set(in_parallel(lambda _: threading.get_ident(), range(6))) == {
            threading.get_ident()
        }


def test_the_earliest_jobs_error_is_raised_and_no_thread_is_left():
    second_has_failed, before = threading.Event(), set(threading.enumerate())

    def work(number):
        if number == 0:
            second_has_failed.wait(30)
        second_has_failed.set()
        raise ValueError(f"job {number}")

    with pytest.raises(ValueError, match="job 0"):
        list(in_parallel(work, range(6)))
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("n_jobs", [1, 2, 4])
def test_a_jobs_error_comes_after_the_results_before_it(n_jobs):
    def work(number):
        if number == 1:
            raise ValueError("job 1")
        return number

    with parallel_config(n_jobs=n_jobs):
        results = in_parallel(work, range(6))
        assert next(results) == 0
        with pytest.raises(ValueError, match="job 1"):
            next(results)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_ctrl_c_does_not_wait_for_a_job_and_leaves_no_folder(tmp_path):
    code = f"""
import os, signal, sys, tempfile, time
import joblib, certlearn.__main__, certlearn.workflows.verify
from certlearn.tables.parallel import in_parallel

def endless(number):
    if number:
        with tempfile.TemporaryDirectory(dir={str(tmp_path)!r}):
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(600)

certlearn.Certificate.load = lambda _: list(in_parallel(endless, range(2)))
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv = ["certlearn", "verify", {__file__!r}]
with joblib.parallel_config(n_jobs=2):
    certlearn.__main__.run()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (130, b"Interrupted.\n")
    assert not list(tmp_path.iterdir())
