from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from certlearn import CertifiedClassifier, CertifiedRegressor


@parametrize_with_checks(
    [
        CertifiedClassifier(),
        CertifiedRegressor(model="kernel"),
        CertifiedClassifier(LogisticRegression()),
        CertifiedRegressor(Ridge()),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
