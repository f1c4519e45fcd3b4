import io
import json

import msgspec
import numpy as np
import pytest

from certlearn import InputError, fit
from certlearn.models.storage import StoredModel
from certlearn.models.trees import CATEGORIES, FEATURE, LEFT


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    table = {"x": rng.random(80), "c": rng.choice(list("abc"), 80), "y": rng.random(80)}
    return {model: fit(table, "y", model=model) for model in ("linear", "kernel", "boosted")}


def repacked(run, change):
    arrays = dict(np.load(io.BytesIO(run.files["model.npz"])))
    description = json.loads(run.files["model.json"])
    change(description, arrays)
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return {"model.json": json.dumps(description).encode(), "model.npz": packed.getvalue()}


def scorer_of(description):
    return description["model"]["members"][0]["scorer"]


@pytest.mark.parametrize("model", ["linear", "kernel", "boosted"])
def test_every_array_of_the_wrong_form_is_refused(runs, model):
    stored = StoredModel.from_files(repacked(runs[model], lambda *_: None))
    assert stored.to_files() == runs[model].files
    for name in np.load(io.BytesIO(runs[model].files["model.npz"])):
        for spoil in (
            lambda a: a[None, None],
            lambda a: a.astype(object),
            lambda a: a.astype("f4"),
        ):

            def change(_, arrays, name=name, spoil=spoil):
                arrays[name] = spoil(arrays[name])

            with pytest.raises(InputError, match="damaged"):
                StoredModel.from_files(repacked(runs[model], change))


@pytest.mark.parametrize(
    ("column", "value"),
    [(FEATURE, 99), (FEATURE, -2), (LEFT, 0), (LEFT, 10**9), (CATEGORIES, 10**6)],
)
def test_a_tree_that_points_outside_itself_or_loops_is_refused(runs, column, value):
    def change(description, arrays):
        arrays[scorer_of(description)["nodes"]][0, column] = value

    with pytest.raises(InputError, match="damaged"):
        StoredModel.from_files(repacked(runs["boosted"], change))


def test_a_newer_format_says_to_upgrade(runs):
    files = msgspec.structs.replace(runs["linear"].stored, format_version=2).to_files()
    with pytest.raises(InputError, match="Upgrade certlearn"):
        StoredModel.from_files(files)
