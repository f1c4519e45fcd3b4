import pkgutil
import re
import runpy
from pathlib import Path

from certlearn import bounds, lab
from certlearn.cli import main

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_the_api_page_is_fresh():
    built = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["page"]()
    assert page("api.md") == built, "Run `python docs/build_api.py`."


def test_the_command_reference_is_fresh():
    built = runpy.run_path(str(ROOT / "tools" / "write_commands.py"))["page"]()
    assert page("commands.md") == built, "Run `python tools/write_commands.py`."


def test_the_site_lists_every_page():
    listed = re.findall(r'"(\S+\.md)"', (ROOT / "zensical.toml").read_text("utf-8"))
    assert {ROOT / "docs" / name for name in listed} == set((ROOT / "docs").rglob("*.md"))


def test_the_proofs_name_tests_that_exist():
    proofs = "".join(path.read_text("utf-8") for path in (ROOT / "docs" / "proofs").glob("*.md"))
    named = set(re.findall(r"(\w+/test_\w+\.py)::(\w+)", proofs))
    assert named
    for file, test in named:
        assert f"def {test}(" in (ROOT / "tests" / file).read_text("utf-8")


def test_each_theorem_names_a_test_and_functions_that_exist():
    lines = page("proofs/index.md").splitlines()
    rows = [line.split(" | ") for line in lines if line.startswith("| ") and "Assumes" not in line]
    named = set()
    for theorem, _, functions, tests in rows:
        functions = re.findall("`(.*?)`", functions)
        assert functions, theorem
        assert "::test_" in tests, theorem
        for name in functions:
            assert callable(
                getattr(bounds, name, None) or pkgutil.resolve_name(f"certlearn.{name}")
            )
        named.update(functions)
    limits = {name for name in bounds.__all__ if name.endswith(("_upper", "_radius", "_excess"))}
    assert limits - named == set()


def test_the_guide_has_every_command_and_the_lab_page_every_parameter():
    assert [name for name in main.list_commands(None) if f"`{name}" not in page("guide.md")] == []
    for name, topic in lab.TOPICS.items():
        [row] = [line for line in page("lab.md").splitlines() if line.startswith(f"| `{name}`")]
        assert re.findall(r"`--(\w+)", row) == list(topic.parameters)[:-1]
