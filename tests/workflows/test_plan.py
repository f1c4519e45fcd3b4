import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import binom

from certlearn import InputError, certify, compare, plan
from certlearn.cli import main
from certlearn.hypotheses import Trees, rows_to_learn

RNG = np.random.default_rng(0)
LABELS = RNG.integers(0, 2, 400)
NEW, OLD = (np.where(RNG.random(400) < rate, 1 - LABELS, LABELS) for rate in (0.04, 0.05))


@pytest.mark.parametrize(
    ("power", "tried", "labels"), [(0.8, 1, 694), (0.9, 1, 900), (0.9, 50, 1960)]
)
def test_reference_plans(power, tried, labels):
    assert plan("error<=0.05", 0.03, power=power, tried=tried).labels == labels
    assert plan("accuracy>=95%", "97%", power=power, tried=tried).labels == labels
    assert plan("loss<=0.5", 0.3, range=(0, 10), power=power, tried=tried).labels == labels


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "recall"}, {"two_sided": True}, {"tried": 7}, {"confidence": 0.99}],
    ids=str,
)
@pytest.mark.parametrize("rule", ["accuracy>=0.9", "recall>=0.9", "f1>=0.9"])
def test_a_plan_has_the_share_of_delta_that_certify_gives(rule, options):
    for by, slices in ((None, {}), (np.arange(400) % 3, {"slices": 3})):
        claim = certify(LABELS, NEW, require=rule, by=by, **options).claims[0]
        assert plan(rule, 0.95, **slices, **options).delta == claim.delta / len(claim.bounds)


@pytest.mark.parametrize(
    "options",
    [{"within": 0.02}, {"within": 0.02, "tried": 5}, {"require": "recall_difference>=-0.02"}],
)
def test_a_comparison_has_the_share_that_compare_gives(options):
    claim = compare(LABELS, {"new": NEW, "old": OLD}, baseline="old", **options).claims[-1]
    assert plan(expect=0, disagreement=0.1, **options).delta == claim.delta


def test_a_verdict_and_a_pilot_agree_and_point_to_the_sequential_mode():
    from certlearn.report.terminal import certificate_text

    rule, table = "recall>=0.96", {"y": LABELS, "p": NEW}
    certificate = certify(LABELS, NEW, require=rule)
    labels = plan(rule, pilot=table, label="y", prediction="p").labels
    assert labels == certificate.requirements[0].fresh_labels
    assert "--sequential" in certificate_text(certificate)
    sliced = certify(LABELS, NEW, require="error<=0.035", by=np.arange(400) % 2)
    assert sliced.verdict == "inconclusive"
    assert "--sequential" not in certificate_text(sliced)


def test_slices_reach_the_power_together():
    rng, labels = np.random.default_rng(0), plan("error<=0.05", 0.03, slices="1,1,2").labels
    sizes = rng.multinomial(labels, [0.25, 0.25, 0.5], 20_000)
    proved = binom.cdf(rng.binomial(sizes, 0.03), sizes, 0.05) <= 0.05
    assert proved.all(axis=1).mean() == pytest.approx(0.8, abs=0.01)


def test_the_backward_answers_are_consistent():
    found = plan("error<=0.05", 0.03, labels=2000)
    assert plan("error<=0.05", 0.03, labels=2000, tried=found.most_tried).chance >= 0.8
    assert plan("error<=0.05", 0.03, labels=2000, tried=found.most_tried + 1).chance < 0.8
    assert plan(f"error<={found.provable + 1e-8}", 0.03, labels=2000).chance >= 0.8
    assert plan(f"error<={found.provable - 1e-4}", 0.03, labels=2000).chance < 0.8
    needed = plan("error<=0.05", labels=2000).needed
    assert plan("error<=0.05", needed, labels=2000).chance == pytest.approx(0.8, abs=1e-4)
    assert "too few" in str(plan("error<=0.05", labels=58))


def test_the_rows_to_learn_a_class():
    found = plan(learn=Trees(depth=2), features=5, within=0.2, expect=0.1)
    assert found.labels == rows_to_learn(Trees(depth=2), 0.2, features=5, error=0.1)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("error<=0.05", 0.05), {}, "No number of labels suffices"),
        (("recall>=0.9", 0.8), {}, "No number of labels suffices"),
        (("error<=0.5", 0.49999999999), {}, "No practical number"),
        (("error<=0.05", 3), {}, "between 0 and 1"),
        (("error<=0.05", "few"), {}, "must be a number"),
        (("error<=0.05",), {}, "--expect"),
        (("error<=0.05", 0.03), {"power": 80}, "--power"),
        (("auc>=0.8", 0.9), {}, "pilot"),
        (("error<=0.05", 0.03), {"group": "user"}, "does not apply"),
        ((None, -0.1), {"within": 0, "disagreement": 0.05}, "disagree on at least"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(InputError, match=message):
        plan(*arguments, **options)


def test_the_command_plots_the_power(tmp_path):
    page = tmp_path / "plan.html"
    line = ["plan", "--require", "error<=5%", "--expect", "0.03", "--json", "--report", str(page)]
    assert json.loads(CliRunner().invoke(main, line).output)["labels"] == 694
    assert "Chance to certify" in page.read_text("utf-8")


def test_plans_gates_and_sheets_need_no_heavy_import():
    script = """
import sys, certlearn as c
str(c.plan("recall>=0.9", 0.95, share=0.1))
c.SequentialGate("error<=0.1").update([0, 1])
sheet = c.sample({"p": [1] * 40, "c": [0.6, 0.99] * 20}, probability="c", labels=10)
c.certify_table(sheet | {"label": [1] * 10}, label="label", prediction="p")
assert not {"scipy", "sklearn", "pandas", "numba", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_faultless_model_still_needs_labels():
    few, enough = (plan("error<=0.05", 0, labels=n) for n in (58, 59))
    assert (few.chance, few.most_tried, enough.chance, enough.most_tried) == (0, 0, 1, 1)
    assert enough.provable == pytest.approx(1 - 0.05 ** (1 / 59))
    assert plan("error<=0.05", 0, slices=3).labels > 3 * 59
