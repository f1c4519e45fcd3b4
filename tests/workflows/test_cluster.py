import os
import socket
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from joblib import Parallel, delayed

from certlearn import InputError, on_cluster
from certlearn.cli import main
from certlearn.workflows import cluster as backend


def run(work, arguments):
    return Parallel(n_jobs=-1, prefer="threads")(map(delayed(work), arguments))


@pytest.fixture
def unstaffed():
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
    ) as local:
        yield local


def test_jobs_run_on_the_workers_inside_the_block_only(cluster):
    with on_cluster(cluster.address):
        pids = set(run(lambda _: os.getpid(), range(4)))
    assert pids <= set(cluster.client.run(os.getpid).values())
    assert run(lambda _: os.getpid(), range(2)) == [os.getpid()] * 2


def test_large_arguments_outlive_a_killed_worker(cluster):
    def total(values):
        time.sleep(0.1)
        return values.sum()

    arrays = [np.full(50_000, i) for i in range(6)]
    with cluster.losing_a_worker(), on_cluster(cluster.address):
        assert run(total, arrays) == [50_000 * i for i in range(6)]


def test_a_jobs_error_reaches_the_caller(cluster):
    def refuse(_):
        raise InputError("Row 3 is empty.")

    with on_cluster(cluster.address), pytest.raises(InputError, match="Row 3 is empty"):
        run(refuse, range(3))


def test_a_worker_with_other_code_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(backend, "_code_digest", lambda: "other")
    with on_cluster(cluster.address), pytest.raises(InputError, match="another release"):
        run(abs, range(2))


def test_a_cluster_without_workers_is_given_up(unstaffed, monkeypatch):
    monkeypatch.setattr(backend, "_SECONDS_WITHOUT_WORKERS", 0.5)
    with on_cluster(unstaffed), pytest.raises(ConnectionError, match="no worker"):
        run(abs, range(2))


def test_a_wrong_address_gets_one_line(monkeypatch):
    monkeypatch.setattr(backend, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{silent.getsockname()[1]}", "pigeon://127.0.0.1:1", ""):
            result = CliRunner().invoke(main, ["certify", "t.csv", "--scheduler", address])
            assert result.exit_code == 2
            [line] = result.output.splitlines()
            assert "tcp://127.0.0.1:8786" in line


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\[dask\]"), on_cluster("tcp://127.0.0.1:8786"):
        pass
