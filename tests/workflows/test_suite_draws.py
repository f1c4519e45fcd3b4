"""What counts as one draw in a log: copies of a question, variants of a task, and clusters."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from certlearn import InputError, certify_table, compare_table, monitor, verify

from .suite_logs import HARNESS, INSPECT, LOGS, edit, one


def test_variants_of_a_task_share_their_draws(copy):
    run = copy(HARNESS / "by_size")
    shutil.copy(one(run, "*_law_*"), one(run, "*_math_*"))
    [claim] = certify_table([one(run, "*_law_*"), one(run, "*_math_*")]).claims
    assert (claim.n, claim.estimate) == (5, pytest.approx(0.4))


def copy_documents(samples, times):
    lines = [json.loads(line) for line in samples.read_text().splitlines()] * times
    samples.write_text("\n".join(json.dumps(own | {"doc_id": i}) for i, own in enumerate(lines)))


def test_copies_of_a_question_under_other_ids_are_one_draw(copy):
    samples = one(copy(HARNESS / "by_size"), "*_law_*")
    copy_documents(samples, 8)
    certificate = certify_table(samples)
    assert [(c.n, c.estimate) for c in certificate.claims] == [(5, pytest.approx(0.4))]
    assert any("same question" in note for note in certificate.notes)
    assert verify(certificate, samples)
    assert certify_table(samples, group="none").claims[0].n == 40


def repeat_documents(folder, times):
    """A log whose questions occur so many times each. The model fails those that recur."""
    questions = [at for at, count in enumerate(times) for _ in range(count)]
    common = {"doc": {}, "filtered_resps": [], "filter": "none", "metrics": ["acc"]}
    lines = (
        common | {"doc_id": i, "doc_hash": f"h{at}", "acc": int(times[at] == 1)}
        for i, at in enumerate(questions)
    )
    folder.mkdir(exist_ok=True)
    (path := folder / "samples_quiz_2025-01-01T00-00-00.jsonl").write_text(
        "\n".join(map(json.dumps, lines))
    )
    return path


def test_many_unequal_copies_of_a_question_are_asked_about(tmp_path):
    log = repeat_documents(tmp_path, [1] * 60 + [10] * 4)
    with pytest.raises(InputError, match=r"(?s)100 samples, 36 put.*--repeats copies.*real"):
        certify_table(log)
    answers = [{"repeats": "copies"}, {"repeats": "real"}, {"group": "none"}]
    for answer, expected in zip(answers, [(64, 60 / 64), (100, 0.6), (100, 0.6)], strict=True):
        certificate = certify_table(log, **answer)
        assert [(claim.n, claim.estimate) for claim in certificate.claims] == [expected]
        assert verify(certificate, log)


def test_a_few_copies_of_a_question_give_the_worse_of_both_bounds(tmp_path):
    # As in MMLU's college physics.
    log, rival = (repeat_documents(tmp_path / name, [1] * 80 + [2] * 11) for name in "ab")
    both = certify_table(log, two_sided=True)
    rows, questions = (
        certify_table(log, two_sided=True, repeats=answer).claims[0]
        for answer in ("real", "copies")
    )
    [claim] = both.claims
    assert (claim.estimate, claim.lower, claim.upper) == (80 / 102, rows.lower, questions.upper)
    assert rows.lower < questions.lower
    assert verify(both, log)
    assert verify(compare_table([log, rival]), [log, rival])


def test_a_monitor_counts_a_logs_questions_as_a_certificate_does(tmp_path):
    assert monitor(repeat_documents(tmp_path, [3] * 20), require="acc>=0.5").n == 20
    log = repeat_documents(tmp_path, [1] * 60 + [10] * 4)
    with pytest.raises(InputError, match="--repeats copies"):
        monitor(log, require="acc>=0.5")
    assert monitor(log, require="acc>=0.5", repeats="copies").n == 64


def test_chance_repeats_of_a_question_change_nothing(tmp_path):
    log = repeat_documents(tmp_path, [1] * 300 + [2] * 2)
    assert certify_table(log).claims == certify_table(log, repeats="real").claims


def test_epochs_that_score_alike_are_no_copies():
    run = INSPECT / "epochs"
    assert certify_table(run, repeats="copies").claims == certify_table(run).claims


def promptfoo_log(path, tests):
    """From each test's question and expected text. The question 0 fails."""
    cases = ({"vars": {"q": str(q)}, "assert": [{"value": text}]} for q, text in tests)
    common = {"promptIdx": 0, "provider": {"id": "echo"}, "prompt": {"label": "p"}}
    lines = (
        common | {"testIdx": at, "testCase": case, "success": case["vars"]["q"] != "0"}
        for at, case in enumerate(cases)
    )
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


@pytest.mark.parametrize("texts", ["a" * 10, "abcdefghij"])
@pytest.mark.parametrize("repeats", [1, 3])
def test_tests_that_are_known_by_their_content_are_not_reweighted(texts, repeats, tmp_path):
    tests = [(0, text) for text in texts] + [(q, "a") for q in range(1, 11)]
    log = promptfoo_log(tmp_path / "log.jsonl", tests * repeats)
    with pytest.raises(InputError, match="--repeats copies"):
        certify_table(log)
    real, copies = (certify_table(log, repeats=answer).claims[0] for answer in ("real", "copies"))
    assert (real.n, real.estimate, copies.n, copies.estimate) == (20, 0.5, 11, 10 / 11)


def test_one_input_under_many_assertions_is_one_draw(tmp_path):
    log = promptfoo_log(tmp_path / "log.jsonl", [(1, text) for text in "abcdef"])
    assert certify_table(log).claims[0].n == 1


def test_deepeval_cases_with_one_input_are_not_reweighted(copy):
    def repeat(log):
        log["testCases"] += log["testCases"][:1] * 9
        log["testPassed"] = log["testFailed"] = None

    edit(path := min(copy(LOGS / "deepeval").rglob("*.json")), repeat)
    with pytest.raises(InputError, match="9 put the same question"):
        certify_table(path)


def older_logs(folder):
    """What the certificates in stored/logs_0.3.0 were made from, by that release."""
    unnamed = Path(shutil.copytree(HARNESS / "by_size/strong", folder / "unnamed"))
    one(unnamed, "results_*").unlink()
    tests = [(q, "a") for q in (0, 0, 0, 1, 2, 3, 4)]
    return {
        "no_results_file": unnamed,
        "two_filters": HARNESS / "filters",
        "shared_questions": repeat_documents(folder / "shared", [1] * 60 + [10] * 4),
        "identical_tests": promptfoo_log(folder / "identical.jsonl", tests),
        "shared_inputs": promptfoo_log(folder / "inputs.jsonl", [*tests, (0, "b")]),
        "dropped_epochs": INSPECT / "epochs",
    }


def test_certificates_of_an_older_release_still_recount(tmp_path):
    for name, log in older_logs(tmp_path).items():
        found = verify(Path(__file__).parent / f"stored/logs_0.3.0/{name}.json", log)
        assert found.problems == (), name
        assert "gives the stored tallies" in found.checked[-1]
        assert ("Certify again" in str(found)) == (name == "dropped_epochs")


def test_an_instruction_that_all_samples_share_is_no_question(copy):
    run = copy(HARNESS / "by_size")
    for samples in run.rglob("samples_*"):
        lines = (json.loads(line) | {"doc_hash": "a"} for line in samples.read_text().splitlines())
        samples.write_text("\n".join(map(json.dumps, lines)))
    assert certify_table(run).claims[0].n == 22


@pytest.mark.parametrize("has_ids", [True, False])
def test_lighteval_samples_with_one_id_are_not_reweighted(has_ids, tmp_path):
    questions = [0] * 10 + list(range(1, 11))
    docs = [{"id": f"i{q}" * has_ids, "query": f"q{q}", "specific": None} for q in questions]
    log = tmp_path / "details_quiz_2025-01-01T00-00-00.000000.parquet"
    pl.DataFrame({"doc": docs, "metric": [{"acc": int(q > 0)} for q in questions]}).write_parquet(
        log
    )
    with pytest.raises(InputError, match="9 put the same question"):
        certify_table(log)
    real, copies = (certify_table(log, repeats=answer).claims[0] for answer in ("real", "copies"))
    assert (real.n, real.estimate, copies.n, copies.estimate) == (20, 0.5, 11, 10 / 11)


def test_declared_clusters_are_the_draws():
    [claim] = certify_table(INSPECT / "clusters").claims
    assert (claim.n, claim.lower) == (5, pytest.approx(0.3426, abs=1e-4))
    assert certify_table(INSPECT / "clusters", group="none").claims[0].n == 10


@pytest.mark.parametrize(
    ("declares", "prefix", "draws"), [(True, "", 2), (False, "", 2), (True, "Other: ", 4)]
)
def test_variants_of_a_task_share_their_clusters(copy, declares, prefix, draws):
    def cluster(log):
        figure = {"accuracy": {"value": 0.75}, "stderr": {"params": {"cluster": "passage"}}}
        log["results"]["scores"][0]["metrics"] = figure

    def vary(log):
        log["eval"] |= {"task": "variant", "task_id": "variant"}
        if not declares:
            del log["results"]["scores"][0]["metrics"]["stderr"]
        for sample in log["samples"]:
            sample["input"] = prefix + sample["input"]

    edit(path := one(copy(INSPECT / "groups"), "*.json"), cluster)
    edit(shutil.copy(path, path.with_name("variant.json")), vary)
    assert certify_table(path.parent).claims[0].n == draws


def test_clusters_of_unequal_sizes_are_named_as_the_reason_for_another_estimate(copy):
    def cluster(log):
        figure = {"accuracy": {"value": 0.75}, "stderr": {"params": {"cluster": "passage"}}}
        log["results"]["scores"][0]["metrics"] = figure

    edit(path := one(copy(INSPECT / "groups"), "*.json"), cluster)
    certificate = certify_table(path)
    assert (certificate.claims[0].n, certificate.claims[0].estimate) == (2, 0.5)
    assert "reports 0.75" in certificate.notes[0]
    assert "each 'passage' is one draw and counts alike" in certificate.notes[0]
