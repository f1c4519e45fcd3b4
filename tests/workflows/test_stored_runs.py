"""What users stored must open, whole, in every later release. Never regenerate these files."""

from pathlib import Path
from typing import get_args

import pandas as pd
import pytest
from msgspec.structs import replace

from certlearn import Certificate, load, save, save_report, verify
from certlearn.designs.kinds import AnyTally

STORED = Path(__file__).parent / "stored"
CERTIFICATES = sorted([*STORED.glob("format*.json"), *STORED.glob("*/certificate.json")])


@pytest.mark.parametrize("folder", sorted(STORED.glob("format*_run_*")), ids=lambda path: path.name)
def test_a_stored_run_predicts_and_verifies_as_it_did(folder, tmp_path):
    table, run = STORED / "table.csv", load(folder)
    if (own := STORED / run.certificate.data.name).exists():
        table = own
    assert verify(folder / "certificate.json", table).problems == ()
    sets = "set_size" in (folder / "predictions.csv").read_text("utf-8")
    predicted = pd.DataFrame(run.predictions(table, sets=sets).columns())[:10]
    wanted = pd.read_csv(
        folder / "predictions.csv", dtype={"prediction": predicted.prediction.dtype, "set": "str"}
    )
    pd.testing.assert_frame_equal(predicted, wanted, rtol=1e-6)
    save(run, tmp_path / "again")
    assert load(tmp_path / "again").certificate == run.certificate


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format*_table_*.json")), ids=lambda path: path.name
)
def test_a_stored_certificate_recounts_as_it_did(path):
    assert verify(path, STORED / "table.csv").problems == ()


@pytest.mark.parametrize("path", CERTIFICATES, ids=lambda path: str(path.relative_to(STORED)))
def test_a_stored_certificate_opens_whole(path, tmp_path):
    certificate = Certificate.load(path)
    assert verify(path).problems == ()
    certificate.save(tmp_path / "again.json")
    assert Certificate.load(tmp_path / "again.json") == certificate
    save_report(certificate, tmp_path / "report.md")
    assert "confidence" in (tmp_path / "report.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "shift", "passes"),
    [
        ("judged_strata", -0.002, True),
        ("judged_strata", 0.002, False),
        ("judged_strata", -0.02, False),
        ("sheet_future", -0.002, True),
        ("sheet_future", 0.002, False),
        ("rows", -0.002, False),
    ],
)
def test_only_a_bound_that_depended_on_the_processor_may_be_wider(name, shift, passes, tmp_path):
    certificate = Certificate.load(STORED / f"format1_{name}.json")
    first, *others = certificate.claims
    side, bound = next(iter(first.bounds.items()))
    moved = replace(first, **{side: bound + (shift if side == "lower" else -shift)})
    replace(certificate, claims=(moved, *others)).save(tmp_path / "moved.json")
    assert verify(tmp_path / "moved.json").ok == passes


def test_each_kind_of_tally_is_stored():
    stored = {type(e.tally) for path in CERTIFICATES for e in Certificate.load(path).tallies}
    assert stored == set(get_args(AnyTally))
