"""Evaluation tools' own output, with no options. The logs in suites/ are real."""

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from certlearn import InputError, certify_table, compare_table, verify
from certlearn.cli import main
from certlearn.report.caveats import scores_proviso
from certlearn.report.wording import claim_sentence

from .suite_logs import HARNESS, INSPECT, LOGS, PROMPTFOO, edit, one

RUNS = [
    *(run for tool in (HARNESS, INSPECT, PROMPTFOO) for run in sorted(tool.iterdir())),
    *(LOGS / run for run in ("deepeval/runs", "swe_bench/runs")),
    LOGS / "helm",
]


@pytest.fixture
def compared(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.quality.suite_figures").compared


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
