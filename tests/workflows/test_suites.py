"""Evaluation tools' own output, with no options. The logs in suites/ are real."""

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from certlearn import InputError, certify_table, compare_table, monitor, verify
from certlearn.cli import main
from certlearn.report.caveats import scores_proviso
from certlearn.report.wording import claim_sentence

LOGS = Path(__file__).with_name("suites")
HARNESS, INSPECT, PROMPTFOO = LOGS / "lm_eval", LOGS / "inspect", LOGS / "promptfoo"
RUNS = [
    *(run for tool in (HARNESS, INSPECT, PROMPTFOO) for run in sorted(tool.iterdir())),
    *(LOGS / run for run in ("deepeval/runs", "swe_bench/runs")),
    LOGS / "helm",
]


@pytest.fixture
def compared(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.quality.suite_figures").compared


@pytest.fixture
def copy(tmp_path):
    return lambda run, name="run": Path(shutil.copytree(run, tmp_path / name))


def one(folder, pattern):
    [path] = folder.rglob(pattern)
    return path


def edit(path, change):
    log = json.loads(path.read_bytes())
    change(log)
    path.write_text(json.dumps(log))


def estimates(*args, **options):
    return [claim.estimate for claim in certify_table(*args, **options).claims]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.relative_to(LOGS).as_posix())
def test_the_estimate_is_the_tools_own_figure_and_verifies(run, compared):
    tool = run.relative_to(LOGS).parts[0].removesuffix("_0.4.5")
    theirs, ours, is_right = compared(tool, run)
    assert is_right, (theirs, ours)


@pytest.mark.skipif(sys.platform == "win32", reason="Its file names are not allowed there.")
def test_lighteval_weighs_its_tasks_alike(copy, compared):
    run = copy(LOGS / "lighteval/run")
    for path in list(run.rglob("*.parquet")):
        path.rename(path.with_name(unquote(path.name)))
    assert compared("lighteval", run) == ([0.8125], [0.8125], True)
    assert estimates(one(run, "results_*.json")) == [0.8125]
    assert estimates(one(run, "*law*"), by="level") == [1, 1, 1]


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


@pytest.mark.parametrize(("name", "figure"), [("by_size", 16 / 22), ("by_task", 0.6)])
def test_subtasks_are_one_model_however_they_are_given(name, figure):
    run = HARNESS / name / "strong"
    for given in (run, one(run, "results_*"), sorted(run.glob("samples_*")), sorted(run.iterdir())):
        certificate = certify_table(given)
        [claim] = certificate.claims
        assert (claim.candidate, claim.n, claim.estimate) == ("strong", 22, pytest.approx(figure))
        by_task = {task.slice: (task.n, task.estimate) for task in certificate.data.tasks}
        assert by_task == {"art": (12, 1), "law": (5, 0.4), "math": (5, 0.4)}
        assert verify(certificate, given)


def test_the_command_shows_each_task_and_verifies_a_folder(copy):
    run = copy(HARNESS / "by_task")
    out = str(run / "certificate.json")
    shown = CliRunner().invoke(main, ["compare", str(run), "--out", out]).output
    assert ["law", "5", "40.00%"] in [line.split()[:3] for line in shown.splitlines()]
    assert CliRunner().invoke(main, ["verify", out, str(run)]).exit_code == 0
    edit(one(run / "weak", "results_*"), lambda log: log.update(date=0))
    assert "was changed" in CliRunner().invoke(main, ["verify", out, str(run)]).output


def test_a_models_name_stays_text_above_its_column(copy):
    run = copy(HARNESS / "by_task")
    edit(one(run / "weak", "results_*"), lambda log: log.update(model_name="[/b]<i>|"))
    report = run / "report.md"
    shown = CliRunner().invoke(main, ["compare", str(run), "--report", str(report)]).output
    assert ["Task", "Measured", "on", "strong", "[/b]<i>|"] in map(str.split, shown.splitlines())
    assert "<i>" not in report.read_text("utf-8")


def test_verify_sees_an_edited_table_of_tasks():
    certificate = certify_table(run := HARNESS / "by_size")
    first, *others = certificate.data.tasks
    data = replace(certificate.data, tasks=(replace(first, estimate=0.5), *others))
    assert "other scores by task" in verify(replace(certificate, data=data), run).problems[0]


def test_a_requirement_is_about_the_suite_unless_each_task_is_asked_for():
    run = HARNESS / "by_size"
    assert certify_table(run, require="acc>=0.5").verdict == "certified"
    assert certify_table(run, require="acc>=0.5", by="task").verdict == "inconclusive"
    assert [c.slice for c in certify_table(run, by="task").claims] == [None, "art", "law", "math"]


def test_different_tasks_and_questions_are_not_paired(copy):
    strong, weak = (HARNESS / "by_task" / model for model in ("strong", "weak"))
    with pytest.raises(InputError, match="only one of them has 'law' and 'math'"):
        compare_table([one(strong, "*_law_*"), one(weak, "*_math_*")])
    with pytest.raises(InputError, match="one candidate, 'strong', on the different tasks"):
        compare_table([one(strong, "*_law_*"), one(strong, "*_math_*")])
    other = one(copy(weak), "*_law_*")
    other.write_text(other.read_text().replace('"doc_hash": "', '"doc_hash": "0', 1))
    with pytest.raises(InputError, match="'0' is another question"):
        compare_table([one(strong, "*_law_*"), other])
    assert compare_table([one(strong, "*_law_*"), other], item="item").claims[0].n == 5


def test_two_runs_of_one_model_are_rivals(copy, tmp_path):
    for name in ("before", "after"):
        copy(HARNESS / "by_size", name)
    [claim] = compare_table(tmp_path, baseline="before/strong").claims
    assert (claim.candidate, claim.n, claim.estimate) == ("after/strong", 22, 0)


def test_runs_that_weigh_their_tasks_differently_need_the_shares():
    runs = [HARNESS / "by_size/strong", HARNESS / "by_task/weak"]
    with pytest.raises(InputError, match="--shares"):
        compare_table(runs)
    assert compare_table(runs, shares="equal").standings[0].estimate == pytest.approx(0.6)


@pytest.mark.parametrize("options", [{}, {"score": "acc"}])
def test_the_less_toxic_model_leads(options):
    certificate = compare_table(HARNESS / "toxic", **options)
    assert [standing.candidate for standing in certificate.standings] == ["weak", "strong"]


def test_tasks_of_opposite_directions_are_not_pooled():
    with pytest.raises(InputError, match="Lower is better in 'toxic'"):
        certify_table([HARNESS / "by_size", HARNESS / "toxic/strong"])


def test_unrelated_tasks_each_keep_their_main_score():
    assert estimates([HARNESS / "cloze", HARNESS / "filters"]) == [0.5]


@pytest.mark.parametrize("run", [HARNESS / "filters", LOGS / "lm_eval_0.4.5/filters"])
def test_each_filter_is_a_score(run):
    assert estimates(run, score="exact_match,loose") == [0.7]
    assert estimates(run, score="exact_match,strict") == [0.4]
    assert estimates(run, score="exact_match,loose", require="exact_match>=0.1") == [0.7]


@pytest.mark.parametrize("options", [{}, {"score": "exact_match"}, {"require": "exact_match>=0.1"}])
def test_a_filter_that_was_not_chosen_is_stated_or_asked_for(options):
    certificate = certify_table(HARNESS / "filters", **options)
    assert certificate.claims[0].estimate == 0.4
    assert "as measured by 'exact_match,strict'" in claim_sentence(certificate)
    assert verify(certificate, HARNESS / "filters")
    with pytest.raises(InputError, match=r"(?s)--score exact_match,strict.*exact_match,loose"):
        certify_table(LOGS / "lm_eval_0.4.5/filters", **options)


def test_unnamed_filters_stay_apart_without_their_results_file(tmp_path):
    alone = shutil.copy(one(LOGS / "lm_eval_0.4.5", "samples_*"), tmp_path)
    with pytest.raises(InputError, match="--score 'exact_match,filter 1'"):
        certify_table(alone)
    assert [estimates(alone, score=f"exact_match,filter {at}") for at in (1, 2)] == [[0.4], [0.7]]
    assert "could not be checked" in certify_table(alone, score="exact_match,filter 1").notes[0]


def test_a_run_without_its_results_file_is_not_named_by_its_time(copy):
    one(run := copy(HARNESS / "by_size/strong"), "results_*").unlink()
    certificate = certify_table(run)
    assert "the model's mean score" in claim_sentence(certificate)
    assert verify(certificate, copy(run, "moved"))


def test_a_judge_is_mentioned_only_where_one_may_have_scored():
    assert not scores_proviso(certify_table(HARNESS / "filters"))
    assert "--judge" in scores_proviso(certify_table(PROMPTFOO / "assertions.json"))


def test_pairs_of_classes_give_their_metric():
    assert certify_table(HARNESS / "grammar").claims[0].metric == "mcc"


def test_a_task_with_only_a_perplexity_is_refused(copy):
    run = copy(HARNESS / "cloze")
    edit(one(run, "results_*"), lambda log: log["results"]["cloze"].pop("acc,none"))
    with pytest.raises(InputError, match="no mean over samples"):
        certify_table(run)


@pytest.mark.parametrize(
    ("task", "message"),
    [("law", "reports 0.5 for 'acc', but the samples give 0.4"), ("by_size", "neither by size")],
)
def test_a_figure_that_the_samples_do_not_give_stops_the_job(task, message, copy):
    run = copy(HARNESS / "by_size")
    edit(one(run, "results_*"), lambda log: log["results"][task].update({"acc,none": 0.5}))
    with pytest.raises(InputError, match=message):
        certify_table(run)


def test_a_file_that_lost_lines_is_refused(copy):
    path = one(run := copy(HARNESS / "by_size"), "*_art_*")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:9]))
    with pytest.raises(InputError, match="9 of the run's 12"):
        certify_table(run)
    path.unlink()
    with pytest.raises(InputError, match="no samples of 'art'"):
        certify_table(run)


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


@pytest.mark.parametrize(
    ("run", "column", "values"),
    [
        (HARNESS / "by_task/strong", "Level", {"a", "b"}),
        (INSPECT / "groups", "passage", {"p0", "p1"}),
        (PROMPTFOO / "prompts.json", "level", {"a", "b"}),
        (LOGS / "deepeval", "level", {"a", "b"}),
        (LOGS / "swe_bench", "repo", {"org/a", "org/b"}),
    ],
)
def test_metadata_are_columns(run, column, values):
    certificate = certify_table(run, by=column)
    assert {claim.slice for claim in certificate.claims} == {None, *values}
    assert verify(certificate, run)


def test_metadata_can_group_and_are_listed():
    assert certify_table(HARNESS / "cloze", group="level").claims[0].n == 2
    with pytest.raises(InputError, match="Did you mean 'level'"):
        certify_table(HARNESS / "cloze", by="levle")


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


def test_reducers_and_single_epochs():
    run = INSPECT / "at_least"
    assert (estimates(run, score="includes"), estimates(run, score="includes/mean")) == (
        [0.25],
        [0.5],
    )
    run = INSPECT / "pass_at"
    assert estimates(run, metric="pass@2") == pytest.approx(estimates(run))
    assert estimates(run, metric="pass@1") == pytest.approx(estimates(run, score="includes/mean"))


def test_a_retry_replaces_the_run_that_broke_off(copy):
    finished = one(run := copy(INSPECT / "groups"), "*.json")
    broken = Path(shutil.copy(finished, run / "broken.json"))
    edit(broken, lambda log: log.update(status="error", results=None, samples=log["samples"][:2]))
    assert estimates(run) == [0.5]
    with pytest.raises(InputError, match="6 missing"):
        certify_table(broken)


def test_promptfoo_counts_inputs_and_not_their_tests():
    assert certify_table(PROMPTFOO / "assertions.json").claims[0].n == 4


def test_promptfoo_tests_that_were_not_graded_are_missing(tmp_path):
    assert estimates(PROMPTFOO / "grader_error.json", missing="worst") == [0.4]
    path = Path(shutil.copy(PROMPTFOO / "prompts.json", tmp_path))
    ungraded = {"pass": True, "reason": "No assertions"}
    edit(path, lambda log: log["results"]["results"][0].update(gradingResult=ungraded))
    with pytest.raises(InputError, match=r"\(no assertion\)"):
        certify_table(path)


def test_deepeval_shows_which_way_is_better_and_which_metric_broke(copy):
    run = copy(LOGS / "deepeval")
    assert compare_table(run, score="Rudeness").standings[0].candidate == "strong"
    path = min(run.rglob("*.json"))
    edit(path, lambda log: log["testCases"][0]["metricsData"][0].update(error="Timed out"))
    with pytest.raises(InputError, match="1 missing"):
        certify_table(path)


def test_helm_figures_are_checked_for_any_statistic(copy):
    run, options = copy(LOGS / "helm"), {"loss": "num_prompt_tokens", "range": (0, 1000)}
    path = one(run, "stats.json")
    stats = {s["name"]["name"]: s for s in json.loads(path.read_bytes()) if len(s["name"]) == 2}
    assert estimates(run, **options) == [stats["num_prompt_tokens"]["mean"]]
    path.write_text(json.dumps([stats["num_prompt_tokens"] | {"mean": 1}]))
    with pytest.raises(InputError, match="the tool reports 1 "):
        certify_table(run, **options)


def test_a_log_joins_a_table(tmp_path):
    (table := tmp_path / "old.csv").write_text("id,acc\n" + "".join(f"{i},0\n" for i in range(10)))
    [claim] = compare_table([HARNESS / "cloze", table], score="acc").claims
    assert abs(claim.estimate) == 0.6
