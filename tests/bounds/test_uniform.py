"""Uniform bounds against values computed with mpmath at 50 digits, and against exact laws."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from certlearn import InputError
from certlearn import bounds as b
from certlearn.bounds.uniform import Capacity

RAYS = np.where(np.arange(10) >= np.arange(11)[:, None], 1, -1)
POINTS = [(1, 0), (0, 2), (1, 1), (-2, 1)]
D20, D50 = b.vc_log_growth(20), b.vc_log_growth(50)
VC_BOUNDS = (b.vapnik_relative_upper, b.vapnik_pessimistic_upper, b.textbook_vc_upper)


def cubic(m):
    return 3 * math.log(m)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b.hoeffding_tail(10, 0.3, two_sided=True), 0.330597776443),
        (math.exp(stats.binom.logcdf(1, 10, 0.4)), 0.0463574016),
        (b.mcdiarmid_radius([2 / 500] * 500, 0.05), 0.109466566102),
        (b.mcdiarmid_tail([2 / 500] * 500, 0.109466566102), 0.05),
        (b.lucky_coin_chance(150, 5), 0.991454109434),
        (b.lucky_coin_chance(1000, 10), 0.623576201943),
        (b.hoeffding_radius(1000, 0.05, hypotheses=100, two_sided=True), 0.0643973976186),
        (b.agnostic_excess(1000, 0.05, hypotheses=100), 2 * 0.0643973976186),
        (b.binomial_lower(38, 100, 0.05), 0.298710270273),
        (b.occam_upper(38, 100, 0.05, bits=0), 0.46675347998),
        (b.occam_upper(0, 100, 0.05, bits=0), 0.029513049607),
        (b.occam_upper(100, 1000, 0.05, bits=0), 0.116991532096),
        (b.occam_upper(100, 1000, 0.05, bits=50), 0.19739681121),
        (b.occam_hoeffding_upper(100, 1000, 0.05, bits=50), 0.237209859889),
        (b.occam_upper(500, 10000, 0.05, bits=2000), 0.244764096606),
        (b.compression_upper(10, 1000, 0.05, kept=20), 0.133686102054),
        (
            b.hoeffding_radius(1000, 0.05 * b.srm_weight(3), hypotheses=1024, two_sided=True),
            0.0815943507221,
        ),
        (b.sauer_shelah(100, 5), 79375496),
        (math.exp(b.vc_log_growth(5)(100)), 474922109.128),
        (
            1000 * (b.textbook_vc_upper(0, 1000, 0.1, lambda m: math.log(m**3 + 1)) / 0.1) ** 2,
            21193.2694663,
        ),
        (b.textbook_vc_tail(100, 0.1, cubic), 28239900.8827),
        (b.textbook_vc_tail(1000, 0.1, cubic), 9168153499.53),
        (b.textbook_vc_tail(29300, 0.1, cubic), 0.0999349592416),
        (b.hypergeometric_upper(0, 1000, 0.05, D20, ghosts=3611), 0.140958183329),
        (b.hypergeometric_upper(0, 1000, 0.05, D20, ghosts=1000), 0.158),
        (b.hypergeometric_upper(100, 1000, 0.05, D20, ghosts=5567), 0.340398778516),
        (b.hypergeometric_upper(100, 1000, 0.05, D20, ghosts=1000), 0.381),
        (b.hypergeometric_upper(0, 2000, 0.05, D50, ghosts=6970), 0.164992826399),
        (b.hypergeometric_upper(200, 2000, 0.05, D50, ghosts=6970), 0.37087517934),
        (
            [f(0, 2000, 0.05, D50) for f in VC_BOUNDS],
            [0.546966716737, 0.37028599106, 1.04591272747],
        ),
        (
            [f(200, 2000, 0.05, D50) for f in VC_BOUNDS],
            [0.733330296633, 0.47028599106, 1.14591272747],
        ),
        (b.exact_rademacher(RAYS), 0.416796875),
        (b.exact_rademacher((1 - RAYS) / 2), 0.2083984375),
        (b.massart_rademacher(10, math.log(11)), 0.69251646519),
        (b.exact_linear_rademacher(POINTS), 0.783539441078),
        (b.linear_rademacher(POINTS), 0.866025403784),
        (b.kernel_rademacher(np.inner(POINTS, POINTS), 2), 2 * 0.866025403784),
        (b.linear_rademacher(POINTS, order=1), 2 * math.sqrt(2 * math.log(4) / 4)),
        (b.monte_carlo_upper(0.1, 2000, 0.05, suprema=[0.1, 0.2]), 0.332099924577),
        (b.monte_carlo_rademacher(1000, 0.05, suprema=[0.1, 0.2]), 0.15 + 0.0547332830511),
        (b.rademacher_upper(0.1, 500, 0.05, complexity=0.1, empirical=False), 0.3547332830511),
        (b.rademacher_upper(0.1, 500, 0.1, complexity=0.1), 0.3 + 3 * 0.0547332830511),
        (b.margin_upper([0.5] * 50 + [2] * 450, 0.1, rho=0.5, complexity=0.05), 0.4641998491533),
        (b.rademacher_excess(500, 0.05, complexity=0.1), 0.309466566102),
        (b.estimation_excess(500, 0.05, deviation=0.1), 0.309466566102),
        (b.pac_bayes_constant(1000), 40.3032129262),
        (b.pac_bayes_upper(0.3, 1000, 0.05, kl=5), 0.372798842794),
        (b.kl_upper(0.3, (5 + math.log(2 * math.sqrt(1000) / 0.05)) / 1000), 0.374233087485),
        (b.kl_upper(0, 0.25), 1 - math.exp(-0.25)),
        (b.tandem_upper(0.04, 2000, 0.05, kl=1), 0.24819927715),
    ],
)
def test_reference_values(value, expected):
    assert value == pytest.approx(expected, rel=1e-9)


def test_sample_sizes():
    sizes = [
        b.hoeffding_sample_size(0.05, 0.03, hypotheses=m, two_sided=True) for m in (1, 10, 100)
    ]
    assert sizes == [840, 1301, 1761]
    assert b.agnostic_sample_size(0.1, 0.03, hypotheses=10) == 1301
    assert [b.realisable_sample_size(0.1, 0.05, hypotheses=m) for m in (3**10, 973)] == [140, 99]
    assert b.sample_size(lambda n: b.realisable_upper(n, 0.05, hypotheses=973), 0.1) == 99

    def least(bound, log_growth, epsilon, delta):
        return b.sample_size(lambda n: bound(0, n, delta, log_growth), epsilon)

    for d, n in [(3, 29300), (4, 38998), (5, 48916)]:
        assert least(b.textbook_vc_upper, lambda m, d=d: math.log(m**d + 1), 0.1, 0.1) == n
    assert least(b.textbook_vc_upper, lambda m: 10 * math.log(m), 0.05, 0.05) == 452957
    sizes = [least(bound, D50, 0.5, 0.05) for bound in (b.hypergeometric_upper, *VC_BOUNDS)]
    assert sizes == [404, 2232, 949, 11559]


@pytest.mark.parametrize(
    ("n", "d", "ghosts"), [(400, 10, 1463), (1000, 20, 3611), (2000, 50, 6970)]
)
def test_best_ghost_sizes(n, d, ghosts):
    assert b.best_ghosts(0, n, 0.05, b.vc_log_growth(d), range(3 * n, 13 * n + 1)) == ghosts


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 60), st.floats(0, 1), st.integers(1, 200), st.integers(1, 10**6))
def test_tail_inversion_matches_exact_fractions(n, share, ghosts, growth):
    k, total = min(int(share * n), n - 1), n + ghosts

    def tail(bad):
        ways = sum(math.comb(bad, j) * math.comb(total - bad, n - j) for j in range(k + 1))
        return Fraction(ways, math.comb(total, n))

    bad = next(bad for bad in range(total + 1) if tail(bad) <= Fraction(0.047) / (4 * growth))
    bound = b.hypergeometric_upper(k, n, 0.047, lambda _: math.log(growth), ghosts=ghosts)
    assert bound == pytest.approx(max(1, bad - 1 - k) / ghosts)


def test_tail_inversion_at_ten_million_rows():
    n, k = 10**7, 10**6
    bad = round(b.hypergeometric_upper(k, n, 0.05, D20) * 4 * n) + 1 + k
    tails = stats.hypergeom.logcdf(k, 5 * n, [bad, bad - 2], n)
    assert tails[0] <= math.log(0.05 / 4) - D20(5 * n) < tails[1]


def failure_chance(upper, n, rate, hypotheses):
    """Exactly, that one of so many independent hypotheses is bounded below its true rate."""
    lucky = [k for k in range(n + 1) if upper(k) < rate]
    return 1 - (1 - stats.binom.pmf(lucky, n, rate).sum()) ** hypotheses


@pytest.mark.parametrize(
    ("upper", "sharp"),
    [
        (lambda k: b.occam_upper(k, 80, 0.05, bits=6), True),
        (lambda k: Capacity(math.log(64)).upper(k, 80, 0.05), True),
        (lambda k: b.occam_hoeffding_upper(k, 80, 0.05, bits=6), False),
        (lambda k: k / 80 + b.hoeffding_radius(80, 0.05, hypotheses=64), False),
        (lambda k: 1 if k else b.realisable_upper(80, 0.05, hypotheses=64), False),
        (lambda k: b.hypergeometric_upper(k, 80, 0.05, lambda _: math.log(64)), False),
        (lambda k: b.pac_bayes_upper(k / 80, 80, 0.05, kl=math.log(64)), False),
        (lambda k: b.tandem_upper(k / 80, 80, 0.05, kl=math.log(64)), False),
        *((lambda k, f=f: f(k, 80, 0.05, lambda _: math.log(64)), False) for f in VC_BOUNDS),
    ],
)
def test_coverage_over_a_finite_class(upper, sharp):
    uppers = [upper(k) for k in range(81)]
    worst_rates = [bound + 1e-9 for bound in uppers if bound < 0.99]
    worst = max(failure_chance(uppers.__getitem__, 80, rate, 64) for rate in worst_rates)
    assert 0.048 * sharp <= worst <= 0.05


def test_compression_covers_the_ray_through_the_largest_row():
    # That ray keeps one row, and errs with a probability that is Beta(1, n).
    assert 0 < (1 - b.compression_upper(0, 50, 0.05, kept=1, weight=1)) ** 50 <= 0.05


def test_rademacher_bounds_cover_the_luckiest_of_many_coins():
    random = np.random.default_rng(0)
    n, failures = 2000, np.zeros(3)
    for _ in range(20):
        wrong = random.random((200, n)) < 0.5
        suprema = ((1 - 2.0 * wrong) @ random.choice([-1, 1], (n, 5))).max(axis=0) / n
        error, massart = wrong.mean(axis=1).min(), b.massart_rademacher(n, math.log(200))
        assert suprema.mean() < massart
        failures += np.less(
            [
                b.monte_carlo_upper(error, n, 0.05, suprema=suprema),
                b.rademacher_upper(error, n, 0.05, complexity=massart / 2, empirical=False),
                b.rademacher_upper(error, n, 0.05, complexity=0, empirical=False),
            ],
            0.5,
        )
    assert failures[:2].sum() == 0
    assert failures[2] > 5


def test_the_excess_bound_covers_two_hypotheses_exactly():
    n, rates, capacity = 40, (0.1, 0.5), Capacity(math.log(2))
    misled = [
        stats.binom.pmf([good, bad], n, rates).prod()
        for good, bad in product(range(n + 1), repeat=2)
        if bad <= good and capacity.excess(bad, bad, n, 0.05) < 0.4
    ]
    assert 0 < sum(misled) <= 0.05
    assert capacity.excess(4, 4, n, 0.05) == pytest.approx(
        stats.beta.ppf(1 - 0.0125, 5, 36) - stats.beta.ppf(0.025, 4, 37)
    )
    assert capacity.lower(4, n, 0.05) == pytest.approx(stats.beta.ppf(0.025, 4, 37))


@pytest.mark.parametrize(
    "call",
    [
        lambda: b.hoeffding_radius(0, 0.05),
        lambda: b.hoeffding_sample_size(0, 0.05),
        lambda: b.occam_upper(1, 10, 0.05, bits=-1),
        lambda: b.compression_upper(9, 10, 0.05, kept=5),
        lambda: b.compression_upper(0, 10, 0.05, kept=5, weight=2),
        lambda: b.hypergeometric_upper(1, 10, 0.05, D20, ghosts=0),
        lambda: b.hypergeometric_upper(1, 10, 0.05, lambda _: math.nan),
        lambda: b.pac_bayes_upper(1.5, 10, 0.05, kl=1),
        lambda: b.monte_carlo_upper(0.1, 10, 0.05, suprema=[]),
        lambda: b.exact_rademacher(np.ones((2, 40))),
        lambda: b.sample_size(lambda n: 1, 0.1),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(InputError):
        call()
