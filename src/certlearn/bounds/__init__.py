"""Pure maths: counts or values and δ in, a number out."""

from certlearn.bounds.auc import auc_lower, auc_upper
from certlearn.bounds.betting import sequential_upper
from certlearn.bounds.binomial import binomial_lower, binomial_upper
from certlearn.bounds.concentration import (
    agnostic_excess,
    agnostic_sample_size,
    hoeffding_radius,
    hoeffding_sample_size,
    hoeffding_tail,
    lucky_coin_chance,
    mcdiarmid_radius,
    mcdiarmid_tail,
    realisable_sample_size,
    realisable_upper,
)
from certlearn.bounds.inversion import sample_size
from certlearn.bounds.mean import mean_lower, mean_upper, mean_upper_batch
from certlearn.bounds.moments import moment_upper
from certlearn.bounds.priors import (
    compression_upper,
    kl_upper,
    occam_hoeffding_upper,
    occam_upper,
    pac_bayes_constant,
    pac_bayes_upper,
    srm_weight,
    tandem_upper,
)
from certlearn.bounds.quantile import quantile_lower, quantile_upper
from certlearn.bounds.rademacher import (
    estimation_excess,
    exact_linear_rademacher,
    exact_rademacher,
    kernel_rademacher,
    linear_rademacher,
    margin_upper,
    massart_rademacher,
    monte_carlo_rademacher,
    monte_carlo_upper,
    rademacher_excess,
    rademacher_upper,
)
from certlearn.bounds.ratio import ratio_lower, ratio_upper
from certlearn.bounds.strata import stratified_upper
from certlearn.bounds.vc import (
    best_ghosts,
    hypergeometric_upper,
    sauer_shelah,
    textbook_vc_tail,
    textbook_vc_upper,
    vapnik_pessimistic_upper,
    vapnik_relative_upper,
    vc_log_growth,
)
from certlearn.bounds.weighted import weighted_rate_lower, weighted_rate_upper
from certlearn.bounds.winner import Winner, winner_lower, winner_upper

__all__ = [
    "Winner",
    "agnostic_excess",
    "agnostic_sample_size",
    "auc_lower",
    "auc_upper",
    "best_ghosts",
    "binomial_lower",
    "binomial_upper",
    "compression_upper",
    "estimation_excess",
    "exact_linear_rademacher",
    "exact_rademacher",
    "hoeffding_radius",
    "hoeffding_sample_size",
    "hoeffding_tail",
    "hypergeometric_upper",
    "kernel_rademacher",
    "kl_upper",
    "linear_rademacher",
    "lucky_coin_chance",
    "margin_upper",
    "massart_rademacher",
    "mcdiarmid_radius",
    "mcdiarmid_tail",
    "mean_lower",
    "mean_upper",
    "mean_upper_batch",
    "moment_upper",
    "monte_carlo_rademacher",
    "monte_carlo_upper",
    "occam_hoeffding_upper",
    "occam_upper",
    "pac_bayes_constant",
    "pac_bayes_upper",
    "quantile_lower",
    "quantile_upper",
    "rademacher_excess",
    "rademacher_upper",
    "ratio_lower",
    "ratio_upper",
    "realisable_sample_size",
    "realisable_upper",
    "sample_size",
    "sauer_shelah",
    "sequential_upper",
    "srm_weight",
    "stratified_upper",
    "tandem_upper",
    "textbook_vc_tail",
    "textbook_vc_upper",
    "vapnik_pessimistic_upper",
    "vapnik_relative_upper",
    "vc_log_growth",
    "weighted_rate_lower",
    "weighted_rate_upper",
    "winner_lower",
    "winner_upper",
]
