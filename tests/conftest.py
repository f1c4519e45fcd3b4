import os
import signal
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def customers():
    """Makes a table with each kind of column, gaps, and a label that depends on three of them."""

    def make(n=300, seed=0):
        rng = np.random.default_rng(seed)
        spend, plan = rng.normal(50, 20, n), rng.choice(["free", "team", "$pro <b>"], n)
        age = np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 80, n))
        risk = (50 - spend) / 10 + 2 * (plan == "free") - 1 + rng.normal(0, 0.5, n)
        return pd.DataFrame(
            {
                "spend": spend.round(4),
                "plan": plan,
                "age": age,
                "noise": rng.random(n).round(4),
                "churn": np.where(risk > 0, "yes", "no"),
            }
        )

    return make


class Cluster:
    """Two workers in processes of their own, on loopback."""

    def __init__(self, client):
        self.client, self.address = client, client.scheduler.address

    def jobs_done(self):
        return sum(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    @contextmanager
    def losing_a_worker(self):
        """Kills the first worker that is given a job, as it starts on it. Dask replaces it."""
        from distributed import SchedulerPlugin

        self.client.wait_for_workers(2)
        pids, killed = self.client.run(os.getpid), []

        class Killer(SchedulerPlugin):
            def transition(self, key, start, finish, *args, **kwargs):
                if finish == "processing" and not killed:
                    killed.append(scheduler.tasks[key].processing_on.address)
                    scheduler.loop.call_later(0.01, os.kill, pids[killed[0]], signal.SIGKILL)

        scheduler = self.client.cluster.scheduler
        scheduler.add_plugin(Killer(), name="killer")
        yield
        scheduler.remove_plugin("killer")
        assert killed
        self.client.wait_for_workers(2)
        assert killed[0] not in self.client.nthreads()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("workers"),
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield Cluster(client)
