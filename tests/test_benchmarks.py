import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The harness needs wait4.")


@pytest.fixture
def speed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: import_module(f"benchmarks.speed.{name}")


def test_a_feature_runs_beside_its_peer_and_agrees_with_it():
    command = [sys.executable, "-m", "benchmarks", "certify", "--size", "small"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    whole, warm = (line for line in run.stdout.splitlines() if line.startswith("| `certify`"))
    assert "pandas, SciPy" in whole
    assert whole.count("x") == warm.count("x") == 1


def test_every_case_names_a_table_and_calls_that_exist(speed):
    cases = speed("cases")
    for case in cases.CASES + cases.LARGE:
        assert case.table is None or callable(getattr(speed("tables"), case.table))
        for call in filter(None, [case.call, *case.peers.values(), *case.before]):
            assert all(callable(speed("worker").resolved(name)) for name in call.split())


def test_writing_replaces_a_cases_rows_and_keeps_the_rest(speed, tmp_path):
    cases, timing = {case.name: case for case in speed("cases").CASES}, speed("measuring").Timing
    page = tmp_path / "page.md"
    page.write_text((ROOT / "docs" / "performance.md").read_text("utf-8"), "utf-8")

    def written(name, peers, **more):
        ours, peers = {"usual": timing(2.0, 1.0, 90)}, {"usual": peers}
        result = speed("measuring").Result(cases[name], None, {"usual": 5}, ours, peers, **more)
        speed("page").write(page, [result])
        return page.read_text("utf-8")

    written("fit", [timing(10, 10, capped=True)])
    written("erm", [], missing={"pycontree"})
    written("plan", [timing(9.0, 9.0, 70)])
    text = written("plan", [timing(1.0, 3.0, 70), timing(4.0, 2.0, 80)])
    assert "| `plan` | SciPy | 5 |  | 2.0 s, **0.50x** |  | 90 | 70 |  |" in text
    assert "| `plan` |  | 1.0 s, 2.0x |  |  |" in text
    assert text.count("| `plan` |") == 2
    assert "2.0 s, > 5.0x (> 10 s)" in text
    assert "ConTree (pycontree not installed)" in text
    assert "### Method" in text
