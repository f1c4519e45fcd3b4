"""Each feature through certlearn's Python interface."""

from pathlib import Path

import certlearn


def certify(t):
    return certlearn.certify(t.y, t.p).claims[0].upper


def certify_table(t):
    return certlearn.certify_table(t, label="y", prediction="p").claims[0].upper


def certify_scores(t):
    certlearn.certify_scores(t.score)


def certify_judge(t):
    certlearn.certify_scores(t.human, judge=t.judge)


def certify_groups(t):
    certlearn.certify(t.y, t.p, group=t.batch)


def certify_slices(t):
    return max(claim.upper for claim in certlearn.certify(t.y, t.p, by=t.region).claims)


def certify_auc(t):
    certlearn.certify(t.y, probabilities=t.chance)


def certify_weights(t):
    certlearn.certify(t.y, t.p, weight=t.weight, max_weight=5)


def certify_mcc(t):
    certlearn.certify(t.y, t.p, metric="mcc")


def certify_log(path):
    return certlearn.certify_table(path).claims[0].lower


def compare(t):
    certlearn.compare(t)


def compare_auc(t):
    certlearn.compare_table(t, label="y", probability=["old", "new"])


def threshold(t):
    certlearn.threshold(t.y, t.chance, require="recall>=0.9")


def save_certificate(path):
    certlearn.certify_table(path, label="y", prediction="p", out="certificate.json")


def verify(path):
    assert certlearn.verify("certificate.json", path)


def plan(path):
    return certlearn.plan("error<=0.05", float(Path(path).read_text())).labels


def sample(t):
    certlearn.sample(t, probability="chance", labels=500, out="sheet.csv")


def sequential(t):
    gate = certlearn.SequentialGate("error<=0.05")
    for loss in (t.y != t.p).tolist():
        gate.update(loss)


def monitor(t):
    certlearn.Monitor("error<=0.05").update(t.y != t.p)


def fit(t):
    certlearn.fit(t, "target", "run")


def fit_rules(t):
    certlearn.fit(t, "target", "run", model="rules")


def fit_pu(t):
    certlearn.fit(t, "target", "run", pu=True, prior=0.4)


def save_model(_):
    from benchmarks.speed.tables import training_rows

    if not Path("model").exists():
        certlearn.fit(training_rows(), "target", "model")


def predict(t):
    certlearn.predict("model", t, "predicted.csv")


def select(t):
    certlearn.select(t, "target")


def diagnose(t):
    certlearn.diagnose(t, "target")


def erm(X, y):
    from certlearn.hypotheses import Trees

    return (certlearn.ERMClassifier(Trees(depth=2)).fit(X, y).predict(X) != y).sum()


def rademacher(X, y):
    from certlearn.hypotheses import Stumps

    Stumps().rademacher_suprema(X, 100)


def bayes_logistic(X, y):
    certlearn.BayesianLogisticRegression().fit(X, y).predict_proba(X)


def bayes_linear(X, y):
    certlearn.BayesianLinearRegression().fit(X, y + X[:, 0]).predict_interval(X)
