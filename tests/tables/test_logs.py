import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certlearn.certificate import Settings
from certlearn.errors import InputError
from certlearn.sources.suites import with_suite
from certlearn.tables import is_log

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def read_log(path):
    """With all of its scores."""
    settings = Settings("", values=("*",))
    [suite] = with_suite([path], settings)
    return suite.table(settings)[0]


def harness_line(doc_id, by, value):
    scores = {"metrics": ["exact_match", "bleu"], "exact_match": value, "bleu": ["a", "b"]}
    return {"doc_id": doc_id, "doc": {}, "filtered_resps": [], "filter": by, **scores}


HARNESS = [harness_line(i, by, v) for by, v in [("strict", 0), ("loose", 1)] for i in (4, 5)]
INSPECT = {
    "version": 2,
    "status": "error",
    "eval": {
        "run_id": "r",
        "task_id": "t",
        "model": "mock",
        "dataset": {"sample_ids": [1, "b"]},
        "config": {"epochs": 2},
    },
    "results": {"scores": [{"name": "match", "scorer": "match"}]},
}
SAMPLES = [
    {"id": "b", "epoch": 1, "scores": {"judge": {"value": {"a": "0.25"}}, "match": {"value": "P"}}},
    {"id": 1, "epoch": 1, "scores": {"judge": {"value": {"a": "no"}}, "match": {"value": "C"}}},
    {"id": 1, "epoch": 2, "scores": {"match": {"value": "C"}}, "error": {"message": "timeout"}},
]
INSPECTED = {
    "item": ("Texts", ["1", "b", "1", "b"]),
    "candidate": ("Texts", ["mock"] * 4),
    "match": ("Numbers", [1, 0.5, None, None]),
    "judge.a": ("Numbers", [0, 0.25, None, None]),
}


def promptfoo_result(index, prompt, question, reason):
    return {
        "testIdx": index,
        "promptIdx": prompt,
        "provider": {"id": "echo", "label": ""},
        "prompt": {"label": ["short", "long"][prompt]},
        "testCase": {"vars": {"q": question, "__repeatIndex": index}},
        "success": reason == 0,
        "score": 1 - reason / 2,
        "failureReason": reason,
    }


PROMPTFOO = [
    promptfoo_result(*row)
    for row in [(0, 0, "x", 0), (1, 0, "x", 1), (2, 0, "y", 2), (0, 1, "x", 0)]
]


def test_harness_filters_are_not_pooled(save, contents):
    save('{"model_name": "org/model"}', "results_2025-01-01T00-00-00.json")
    path = save("\n".join(map(json.dumps, HARNESS)), "samples_a_b_2025-01-01T00-00-00.jsonl")
    assert is_log(path)
    assert contents(read_log(path)) == {
        "item": ("Texts", ["4", "5"]),
        "candidate": ("Texts", ["org/model"] * 2),
        "exact_match,strict": ("Numbers", [0, 0]),
        "exact_match,loose": ("Numbers", [1, 1]),
    }


def test_inspect_keeps_failed_and_unfinished_samples(save, contents):
    table = read_log(save(json.dumps({**INSPECT, "samples": SAMPLES}), "log.json"))
    assert (contents(table), table.where(3)) == (INSPECTED, "sample 'b' (epoch 2)")


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
@pytest.mark.parametrize("header", ["header.json", "_journal/start.json"])
def test_inspect_archives(compression, header, tmp_path, contents):
    path = tmp_path / "log.eval"
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr(header, json.dumps(INSPECT))
        for sample in SAMPLES:
            name = f"samples/{sample['id']}_epoch_{sample['epoch']}.json"
            archive.writestr(name, json.dumps(sample))
    assert is_log(path)
    assert contents(read_log(path)) == INSPECTED
    data = path.read_bytes()
    for damaged in (data[:-40], data[:60] + b"\xff" * 20 + data[80:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_log(path)


@pytest.mark.parametrize(
    "text", [json.dumps({"results": {"results": PROMPTFOO}}), "\n".join(map(json.dumps, PROMPTFOO))]
)
def test_promptfoo_repeats_and_errors(text, save, contents):
    found = contents(read_log(save(text, "results.json")))
    items = found.pop("item")[1]
    # Only one of the tests recurs, so that is a copy and no repeat of the run.
    assert items[0] == items[3] != items[2]
    assert items[1] == f"{items[0]} (2)"
    assert found == {
        "candidate": ("Texts", ["short / echo"] * 3 + ["long / echo"]),
        "success": ("Numbers", [1, 0, None, 1]),
        "score": ("Numbers", [1, 0.5, None, 1]),
    }


def test_tables_are_no_logs(save, tmp_path):
    sources = [save("doc_id,doc\n1,2\n"), save('{"doc_id": 1}', "t.jsonl"), tmp_path, "absent", {}]
    assert not any(map(is_log, sources))


@given(data=st.data())
@settings(derandomize=True, deadline=None, max_examples=300)
def test_a_damaged_log_is_read_or_refused(tmp_path_factory, data):
    logs = [HARNESS, {**INSPECT, "samples": SAMPLES}, {"results": {"results": PROMPTFOO}}]
    log = node = json.loads(json.dumps(data.draw(st.sampled_from(logs))))
    while True:
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.integers(0, 3))):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, -1, 10**400, "\ud800", [], [[1]], {}, {"a": 1}]))
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(log))
    try:
        if not is_log(path):
            return
        table = read_log(path)
    except InputError:
        return
    assert {"item", "candidate"} < table.columns.keys()
