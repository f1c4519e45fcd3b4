"""What users stored must open, whole, in every later release. Never regenerate these files."""

from pathlib import Path

import pandas as pd
import pytest

from certlearn import load, save, verify

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.glob("format*_run_*")), ids=lambda path: path.name)
def test_a_stored_run_predicts_and_verifies_as_it_did(folder, tmp_path):
    table, run = STORED / "table.csv", load(folder)
    assert verify(folder / "certificate.json", table).problems == ()
    predicted = pd.DataFrame(run.predictions(table).columns())[:10]
    wanted = pd.read_csv(
        folder / "predictions.csv", dtype={"prediction": predicted.prediction.dtype}
    )
    pd.testing.assert_frame_equal(predicted, wanted, rtol=1e-6)
    save(run, tmp_path / "again")
    assert load(tmp_path / "again").certificate == run.certificate


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format*_table_*.json")), ids=lambda path: path.name
)
def test_a_stored_certificate_recounts_as_it_did(path):
    assert verify(path, STORED / "table.csv").problems == ()
