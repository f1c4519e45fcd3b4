"""Small changes to valid input give a result or an InputError, and nothing else."""

import json
import shutil
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from certlearn import Certificate, InputError, certify, certify_table, load, sample, verify
from certlearn.models.storage import StoredModel
from certlearn.report.markdown import report_markdown
from certlearn.tables import read_table, require_consistent
from certlearn.workflows.folders import read_model_files

STORED = Path(__file__).parent / "stored"
TABLE = STORED / "table.csv"
CERTIFICATES = sorted([*STORED.glob("*.json"), *STORED.glob("*/certificate.json")])
VALUES = [0, 1, -1, 0.5, 10**9, 10**30, -1e308, "", "b", "precision", "array_1", None, [], [0], {}]
PIECES = [
    *',;\t"\n\r -.%([]<=0',
    "",
    "Total",
    "1e999",
    "9" * 5000,
    "2024-13-01",
    "٣",
    "²",
    "\ufeff",
]
fuzz = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def places(node, place=()):
    keys = node if isinstance(node, dict) else range(len(node))[:2] if type(node) is list else ()
    for key in keys:
        yield (*place, key)
        yield from places(node[key], (*place, key))


def edited(text, random, within=None):
    """The JSON with one value changed."""
    document = json.loads(text)
    *parents, last = random.choice([p for p in places(document) if within in (None, p[0])])
    node = reduce(getitem, parents, document)
    node[last] = random.choice([value for value in VALUES if value != node[last]])
    return json.dumps(document)


def spliced(text, random):
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(PIECES) + text[at + random.choice([0, 1, 5]) :]
    return text


randoms = st.randoms(use_true_random=True)


@settings(fuzz, max_examples=150)
@given(randoms, st.sampled_from(["tallies", "request", "claims", None]))
@pytest.mark.filterwarnings("ignore:overflow")
def test_certificates(tmp_path, random, part):
    original, path = random.choice(CERTIFICATES), tmp_path / "c.json"
    path.write_text(edited(original.read_text(), random, part))
    with suppress(InputError):
        certificate = Certificate.load(path)
        if verify(certificate) and part == "claims":
            assert certificate.claims == Certificate.load(original).claims
        report_markdown(certificate)


def test_a_field_given_twice_does_not_verify(tmp_path):
    text = (STORED / "format1_rows.json").read_text()
    (path := tmp_path / "c.json").write_text(text.replace("{", '{"verdict": "certified",', 1))
    assert "given twice" in verify(path).problems[0]


def test_a_prior_that_no_tally_can_hold_does_not_verify(tmp_path):
    document = json.loads((STORED / "format1_table_pu.json").read_text())
    document["request"]["terms"]["prior"][0] = 0.999
    (path := tmp_path / "c.json").write_text(json.dumps(document))
    assert not verify(path, TABLE)


def test_a_model_without_a_cap_is_damaged():
    files = read_model_files(STORED / "format1_run_kernel")
    files["model.json"] = files["model.json"].replace(b'"cap": ', b'"cap": -')
    with pytest.raises(InputError, match="cap is not positive"):
        StoredModel.from_files(files)


@settings(fuzz, max_examples=100)
@given(randoms)
@pytest.mark.filterwarnings("ignore:overflow")
def test_models(random):
    files = read_model_files(random.choice(sorted(STORED.glob("*_run_*"))))
    files["model.json"] = edited(files["model.json"], random).encode()
    with suppress(InputError):
        model = StoredModel.from_files(files).model
        assert len(model.outputs(read_table(TABLE))) == 120


@pytest.mark.parametrize("name", ["model.json", "model.npz", "certificate.json", "summary.json"])
def test_a_link_out_of_a_model_folder_is_not_followed(tmp_path, name):
    folder = shutil.copytree(STORED / "format1_run_linear", tmp_path / "run")
    (folder / name).symlink_to((folder / name).rename(tmp_path / name))
    with pytest.raises(InputError, match="outside the folder"):
        load(folder)


@settings(fuzz, max_examples=40)
@given(randoms)
def test_an_earlier_look(tmp_path, random):
    rows, path = {"y": [0, 1, 1, 0, 1], "p": [0, 1, 0, 0, 1]}, tmp_path / "c.json"
    asked = {"label": "y", "prediction": "p", "sequential": True, "require": "error<=0.4"}
    path.write_text(edited(certify_table(rows, **asked).to_json(), random))
    with suppress(InputError):
        assert verify(certify_table(rows, out=path, **asked), rows)


@settings(fuzz, max_examples=150)
@given(randoms, st.sampled_from(["error<=0.05", "recall[1] >= 95%", "macro f1>.5", "p95<1e-3"]))
def test_requirements(random, rule):
    with suppress(InputError):
        assert certify([0, 1], [0, 1], require=spliced(rule, random)).verdict


@settings(fuzz, max_examples=150)
@given(randoms)
def test_tables(tmp_path, random):
    text = 'Title\nx,day\n1,01/02/2024 3:04 pm\n"1,234.5",March 3rd 2024\n(3%),25-Mar-24\n'
    (path := tmp_path / "t.csv").write_text(spliced(text, random), "utf-8")
    with suppress(InputError):
        table = read_table(path)
        for name in table.columns:
            require_consistent(table, name)


@settings(fuzz, max_examples=40)
@given(randoms)
def test_sheets(tmp_path, random):
    sheet = sample({"p": [0.5, 0.6, 0.9] * 9, "guess": ["a"] * 27}, probability="p", labels=6)
    sheet["label"] = sheet["guess"]
    (path := tmp_path / "s.csv").unlink(missing_ok=True)
    sheet.save(path)
    path.write_text(spliced(path.read_text(), random), "utf-8")
    with suppress(InputError):
        certificate = certify_table(path, label="label", prediction="guess")
        assert certificate.claims[0].n == 6
