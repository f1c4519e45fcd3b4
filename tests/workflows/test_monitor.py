import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import certlearn
from certlearn import InputError, Monitor, monitor
from certlearn.cli import main
from certlearn.draws.arrivals import Arrival, SeenRowsRecord

RULE = {"label": "y", "prediction": "p", "require": "error<=0.05"}


def rows(*stages, seed=0, start=0):
    """Each stage is a number of rows and their error."""
    rng = np.random.default_rng(seed)
    wrong = np.concatenate([rng.random(n) < error for n, error in stages])
    y, number = rng.integers(0, 2, len(wrong)), start + np.arange(len(wrong))
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(number // 100, "D")
    return pd.DataFrame({"id": number, "day": day, "y": y, "p": y ^ wrong})


def test_it_alarms_after_a_change_and_estimates_it():
    table = rows((3000, 0.03), (3000, 0.12))
    watch = Monitor("error<=0.05")
    assert not watch.update(table.y[:3000] != table.p[:3000])
    assert "only a certificate" in str(watch)
    assert watch.update(table.y[3000:] != table.p[3000:])
    assert 3000 < watch.alarmed_at < 3700
    [found] = json.loads(watch.to_json())["watches"]
    assert found["estimate_before"] == pytest.approx(0.03, abs=0.01)
    assert found["estimate_since"] == pytest.approx(0.12, abs=0.02)
    assert monitor(table, **RULE).alarmed_at == watch.alarmed_at


def test_a_long_file_may_end_in_a_total(tmp_path, monkeypatch):
    monkeypatch.setattr("certlearn.tables.scans.LEAST_BYTES", 0)
    table, path = rows((1000, 0.03)), tmp_path / "t.csv"
    path.write_text(table.to_csv(index=False) + f"All,,{table.y.sum()},{table.p.sum()}\n")
    assert "No alarm after 1,000 rows" in str(monitor(path, **RULE, time="day"))


def test_the_change_is_placed_near_its_start():
    misses = []
    for seed in range(30):
        table, watch = rows((3000, 0.03), (1000, 0.12), seed=seed), Monitor("error<=0.05")
        watch.update(table.y != table.p)
        misses.append(abs(watch.changed_at - 3000))
    assert np.median(misses) < 50


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.integers(0, 2000), max_size=5))
def test_the_alarm_does_not_depend_on_the_batches_or_on_saving(tmp_path_factory, cuts):
    losses, path = np.random.default_rng(1).random(2000) < 0.09, tmp_path_factory.mktemp("m") / "s"
    whole, parts = Monitor("accuracy>=95%"), Monitor("error<=0.05")
    whole.update(losses)
    for batch in np.split(losses, sorted(cuts)):
        parts.update(batch)
        parts.save(path)
        parts = Monitor.load(path)
    assert (parts.alarmed_at, parts.changed_at) == (whole.alarmed_at, whole.changed_at)
    assert whole.alarm


@pytest.mark.parametrize(
    ("rule", "good", "bad"), [("score>=3", 4, 2), ("loss<=3", 2, 4), ("score<=3", 2, 4)]
)
def test_means_in_a_range(rule, good, bad):
    watch = Monitor(rule, range=(1, 5))
    assert not watch.update([good] * 500)
    assert watch.update([bad] * 500)
    assert json.loads(watch.to_json())["watches"][0]["estimate_since"] == pytest.approx(bad)


@pytest.mark.parametrize("group", [None, "session"])
@pytest.mark.parametrize("metric", ["recall", "precision", "f1", "specificity"])
def test_ratios_have_the_estimate_of_a_certificate(metric, group):
    table = rows((4000, 0.1)).assign(session=np.arange(4000) // 4)
    options = {"label": "y", "prediction": "p", "group": group or "none"}
    estimate = certlearn.certify_table(table, metric=metric, **options).claims[0].estimate
    quiet = monitor(table, require=f"{metric}>=0.88", **options)
    assert json.loads(quiet.to_json())["watches"][0]["estimate"] == pytest.approx(estimate)
    assert not quiet.alarm
    assert monitor(table, require=f"{metric}>=0.96", **options).alarm


def test_the_slice_that_failed_is_named(tmp_path):
    table = rows((8000, 0.02)).assign(region=np.resize([*"abcdefg", "<b>"], 8000))
    table.loc[(table.region == "<b>") & (table.id > 3000) & (table.id % 5 == 0), "p"] = 1 - table.y
    watch = monitor(table, by="region", time="day", report=tmp_path / "r.html", **RULE)
    assert [detector.slice for detector in watch.state.alarms] == ["<b>"]
    assert "where region is '<b>'" in str(watch)
    assert "<b>" not in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("columns", [["id", "y", "p"], ["y", "p"], ["day", "y", "p"]])
@pytest.mark.parametrize("layout", ["growing", "renamed", "rolling", "separate"])
def test_each_row_counts_once(layout, columns, tmp_path):
    table = rows((1500, 0.03), (1500, 0.1))[columns]
    options = RULE | {"time": "day" if "day" in columns else None}
    for end in (600, 1200, 1200, 1800, 2400, 3000):
        start = {"rolling": max(end - 900, 0), "separate": end - 600}.get(layout, 0)
        path = tmp_path / ("log.csv" if layout == "growing" else f"{end}.csv")
        table[start:end].to_csv(path, index=False)
        watch = monitor(path, out=tmp_path / "state.json", **options)
        assert watch.n == end
    assert watch.alarmed_at == monitor(table, **options).alarmed_at


def test_rows_wait_behind_a_late_label(tmp_path):
    table, state = rows((1000, 0.03)), {"out": tmp_path / "state.json"} | RULE
    table.assign(y=table.y.where(table.id != 700)).to_csv(tmp_path / "jan.csv", index=False)
    assert monitor(tmp_path / "jan.csv", **state).n == 700
    rows((500, 0.03), seed=1, start=1000).to_csv(tmp_path / "feb.csv", index=False)
    with pytest.raises(InputError, match=r"jan\.csv still has 300 rows that wait"):
        monitor(tmp_path / "feb.csv", **state)
    table.to_csv(tmp_path / "jan.csv", index=False)
    assert monitor([tmp_path / "jan.csv", tmp_path / "feb.csv"], **state).n == 1500


def test_rows_out_of_order_and_edits_stop_it(tmp_path):
    table, path = rows((1000, 0.03)), tmp_path / "log.csv"
    state = {"out": tmp_path / "state.json", "time": "day"} | RULE
    table[table.y == table.p].to_csv(path, index=False)
    monitor(path, **state)
    before = state["out"].read_bytes()
    for changed in (table, table[table.y != table.p]):
        changed.to_csv(path, index=False)
        with pytest.raises(InputError, match="Labels that come late"):
            monitor(path, **state)
    with pytest.raises(InputError, match="other settings: requirements"):
        monitor(path, **state | {"require": "error<=0.04"})
    assert state["out"].read_bytes() == before


def test_a_file_that_is_replaced_each_time_is_asked_about_once(tmp_path):
    path, state = tmp_path / "today.csv", {"out": tmp_path / "state.json"} | RULE
    for seed in range(3):
        rows((200, 0.03), seed=seed)[["y", "p"]].to_csv(path, index=False)
        if seed == 1:
            with pytest.raises(InputError, match="--repeats real"):
                monitor(path, **state)
        assert monitor(path, **state, repeats="real" if seed == 1 else None).n == 200 * (seed + 1)


def test_a_group_counts_once(tmp_path):
    table = rows((1000, 0.03)).assign(user=np.arange(1000) // 10)
    state = {"out": tmp_path / "state.json", "group": "user"} | RULE
    assert monitor(table[:505], **state).n == 51
    assert monitor(table, **state).n == 100
    with pytest.raises(InputError, match="counted in an earlier run"):
        monitor(rows((30, 0.03), seed=1, start=1000).assign(user=7), **state)
    with pytest.raises(InputError, match="--group user"):
        monitor(table, **RULE)


def test_the_command_alarms_and_starts_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows((1000, 0.02), seed=5).to_csv("test.csv", index=False)
    certlearn.certify_table("test.csv", label="y", prediction="p", out="certificate.json")
    table = rows((500, 0.01), (500, 0.2), (500, 0.01))
    for end, more, status in (
        (500, "--certificate certificate.json", 0),
        (1000, "", 1),
        (1000, "", 1),
        (1500, "--restart", 0),
    ):
        table[:end].to_csv("log.csv", index=False)
        result = CliRunner().invoke(main, f"monitor log.csv --out state.json {more}")
        assert (result.exit_code, "--restart" in result.output) == (status, bool(status))
    assert "No alarm after 500 rows" in result.output


def test_a_model_is_watched_against_its_own_claim(customers):
    run, new = certlearn.fit(customers(600), "churn", model="linear"), customers(1000, 1)
    assert not monitor(new, model=run).alarm
    assert monitor(new.assign(spend=new.spend + 30), model=run).alarm
    assert Monitor(run).state.request.requirements[0].limit == run.certificate.claims[0].upper


def test_the_state_stays_small(tmp_path):
    watch = Monitor("error<=0.05")
    for seed in range(20):
        watch.update(np.random.default_rng(seed).random(20_000) < 0.03)
    watch.save(tmp_path / "state.json")
    assert (tmp_path / "state.json").stat().st_size < 6000


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: Monitor("auc>=0.9"), "cannot watch auc"),
        (lambda: Monitor("error<=0"), "end of its range"),
        (lambda: Monitor("error<=0.1").update([2]), "losses"),
        (lambda: Monitor("loss<=0.1").update([0.5]), "range"),
        (lambda: monitor(rows((9, 0)), label="y", prediction="p"), "--require"),
        (lambda: Monitor.load(__file__), "not a monitor's state"),
    ],
)
def test_refusals(job, message):
    with pytest.raises(InputError, match=message):
        job()


@pytest.fixture
def job(tmp_path):
    """Runs of one scheduled job, each on a file that it writes first."""

    def run(table, name="log.csv", **options):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        table.to_csv(path, index=False)
        return monitor(path, out=tmp_path / "state.json", **options)

    return run


def test_a_saved_state_goes_on(job, tmp_path):
    shutil.copy(Path(__file__).parent / "stored/format1_monitor/state.json", tmp_path)
    wrong = np.append(np.arange(40) % 8 == 0, np.arange(160) % 4 == 0)
    table = pd.DataFrame({"id": range(200), "y": 0, "p": wrong * 1, "region": ["a", "b"] * 100})
    watch = job(table)
    assert (watch.n, watch.notes) == (200, ["log.csv: the first 40 rows were counted before."])
    assert 40 < watch.alarmed_at == monitor(table, by="region", **RULE).alarmed_at


def test_ids_count_once_when_they_turn_to_text_or_repeat(job):
    job(table := rows((50, 0.1)), **RULE)
    table = pd.concat([table, rows((2, 0)).assign(id=["a", "b"])])
    assert job(table).n == 52
    with pytest.raises(InputError, match="ids that were counted before"):
        job(pd.concat([table, table[10:12]]))


def test_files_of_one_name_in_many_folders_count_once(tmp_path):
    paths = [tmp_path / str(day) / "part.csv" for day in range(3)]
    for day, path in enumerate(paths):
        path.parent.mkdir()
        rows((100, 0.1), seed=day)[["y", "p"]].to_csv(path, index=False)
    for end in (2, 3, 3):
        assert monitor(paths[:end], out=tmp_path / "state.json", **RULE).n == 100 * end


def test_a_year_of_daily_files_is_remembered():
    days = [Arrival(str(day), np.arange(day, day + 1, dtype=np.uint64)) for day in range(365)]
    seen = SeenRowsRecord()
    for day in days:
        seen = seen.plus(day, 0, 1)
    assert seen.known_rows(days[0], None) == 1


def test_good_rows_in_a_replaced_file_are_not_taken_for_old_ones(job):
    job(pd.DataFrame({"s": [0, 1, 1]}), score="s", require="score>=0.9", repeats="real")
    assert [job(pd.DataFrame({"s": [1] * n})).n for n in (5, 7)] == [8, 15]


@pytest.mark.parametrize("part", [slice(100), slice(200)])
def test_a_shuffled_copy_of_counted_scores_is_asked_about(job, part):
    table = pd.DataFrame({"s": np.random.default_rng(0).random(200).round(2)})
    job(table[:100], "a.csv", score="s", require="score>=0.3")
    job(table[100:], "b.csv")
    shuffled = table[part].sample(frac=1, random_state=0)
    with pytest.raises(InputError, match="in another order"):
        job(shuffled, "c.csv")
    assert job(shuffled, "c.csv", repeats="copies").n == 200
    assert job(shuffled, "c.csv", repeats="real").n == 200 + len(shuffled)


def test_days_with_equal_counts_of_a_few_outcomes_are_new(job):
    table = rows((1000, 0.03))[["y", "p"]]
    job(table, "a.csv", **RULE)
    assert job(table.sample(frac=1, random_state=0), "b.csv").n == 2000


def test_rows_that_may_count_twice_are_asked_about_or_noted(job):
    table = rows((100, 0.1))[["day", "y", "p"]]
    job(table, time="day", **RULE)
    with pytest.raises(InputError, match="does not start with the 100 rows"):
        job(table.assign(y=table.y.where(table.index != 50, 1 - table.y)))
    alike = pd.DataFrame({"y": [1] * 30, "p": 1})
    job(alike, "a.csv", restart=True, **RULE)
    assert "Give each row an id" in job(alike, "b.csv").notes[0]


@pytest.mark.parametrize("way_on", ["remove", "restart"])
def test_a_label_that_never_comes_has_a_way_on(job, way_on):
    table, later = rows((50, 0.1)), rows((50, 0.1), seed=1, start=50)
    assert "remove it" in job(table.assign(y=table.y[:49]), **RULE).notes[0]
    if way_on == "remove":
        job(table[:49])
        assert job(later, "next.csv").n == 99
    else:
        assert job(later, "next.csv", restart=True, labelled_only=True, **RULE).n == 50


def test_rows_that_wait_are_not_lost_when_their_file_is_replaced(job):
    job(rows((50, 0.1)).assign(y=None), **RULE)
    with pytest.raises(InputError, match="50 rows that wait"):
        job(rows((50, 0.1), start=50))


def test_days_are_not_judged_by_their_first_hours(job):
    table = rows((100, 0.1))
    job(table[:10], group="day", **RULE)
    job(table[:20])
    with pytest.raises(InputError, match="only once it has ended"):
        job(table[:30])


def test_a_day_may_be_empty_or_lack_the_watched_class(job, tmp_path):
    options = RULE | {"require": "recall>=0.9", "positive": "spam", "time": "t"}
    job(pd.DataFrame({"t": 1, "y": ["spam", "ham"], "p": "spam"}), **options)
    assert job(pd.DataFrame({"t": 2, "y": ["eggs", "ham"], "p": "ham"})).n == 4
    assert job(pd.DataFrame({"t": [], "y": [], "p": []})).n == 4
    (tmp_path / "none.jsonl").touch()
    assert monitor(tmp_path / "none.jsonl", out=tmp_path / "state.json").n == 4


def test_what_is_watched_cannot_change(job, tmp_path):
    job(rows((50, 0.1)), **RULE | {"prediction": "p*"})
    with pytest.raises(InputError, match="To watch other columns"):
        job(rows((50, 0.1), start=50).assign(p2=1), "next.csv")
    Monitor("error<=0.1").save(tmp_path / "state.json")
    with pytest.raises(InputError, match=r"Monitor\.load"):
        job(rows((50, 0.1)), **RULE)


@pytest.mark.parametrize(
    "options",
    [
        {"weight": "w", "max_weight": 2},
        {"strata": "w", "shares": "equal"},
        {"multilabel": ";"},
        {"judge": "w", "about": "pool"},
    ],
)
def test_a_claim_of_another_kind_is_not_watched_as_a_plain_one(options):
    table = rows((200, 0.1)).assign(w=np.resize([1, 2], 200))
    certificate = certlearn.certify_table(table, label="y", prediction="p", **options)
    for watch in (Monitor, lambda claim: monitor(table, certificate=claim, **RULE)):
        with pytest.raises(InputError, match="a monitor cannot watch"):
            watch(certificate)


def test_a_certificate_on_two_models_watches_the_one_that_its_limit_is_for():
    table = rows((500, 0.02)).assign(worse=0)
    certificate = certlearn.certify_table(table, label="y", prediction=["p", "worse"])
    assert not monitor(table, certificate=certificate).alarm


def test_a_column_named_as_weights_is_asked_about():
    table = rows((50, 0.1)).assign(sample_weight=np.arange(50))
    for weight in (None, "sample_weight"):
        with pytest.raises(InputError, match="--weight none"):
            monitor(table, weight=weight, **RULE)
    assert monitor(table, weight="none", **RULE).n == 50


def test_long_ids_stay_apart(job):
    table = rows((100, 0.1), seed=1).assign(id=1234567890123456789 + np.arange(100))
    assert monitor(table, **RULE).n == 100
    assert [job(table[:end], **RULE).n for end in (50, 100)] == [50, 100]


def test_each_log_counts_once(tmp_path):
    logs = sorted((Path(__file__).parent / "suites/lm_eval/by_task").glob("*/samples_art*"))
    for _ in range(2):
        assert monitor(logs, require="score>=0.3", out=tmp_path / "state.json").n == 24


def test_an_id_may_be_a_time():
    table = rows((50, 0.1)).assign(id=pd.date_range("2024-01-01", periods=50, freq="h"))
    assert monitor(table, item="id", **RULE).n == 50
