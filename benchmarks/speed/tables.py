"""Seeded inputs. Each function takes a random generator and a number of rows."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

PARTS, SUITE_SAMPLES = 20, 14_000


def predictions(rng, n):
    y = (rng.random(n) < 0.3).astype(int)
    chance = 1 / (1 + np.exp(1.8 - 3 * y - 1.2 * rng.normal(size=n)))
    batch, region = rng.integers(n // 5, size=n), rng.choice(list("ABCDEFGH"), n)
    columns = {"y": y, "p": (chance > 0.5).astype(int), "chance": chance.round(6)}
    return pd.DataFrame({**columns, "batch": batch, "region": region})


def named_predictions(rng, n):
    y, guess = rng.choice([f"class_{i}" for i in range(10)], (2, n))
    p = np.where(rng.random(n) < 0.1, guess, y)
    return pd.DataFrame({"id": range(n), "y": y, "p": p, "score": rng.random(n)})


def records(rng, n):
    """As exported from a database, with columns that the checks for related rows must read."""
    users = pd.Series(rng.permutation(n)).map("u{:07}".format)
    moments = np.datetime64("2024-01-01T00:00:00") + np.sort(rng.integers(3 * 10**7, size=n))
    sites = rng.choice([f"site {i}" for i in range(12)], n)
    return predictions(rng, n)[["y", "p"]].assign(user_id=users, created_at=moments, site=sites)


def weighted(rng, n):
    return predictions(rng, n)[["y", "p"]].assign(weight=rng.uniform(1, 5, n).round(2))


def two_scores(rng, n):
    table = predictions(rng, n)
    new = (table.chance + 0.05 * table.y + 0.1 * rng.random(n)) / 1.15
    return pd.DataFrame({"y": table.y, "old": table.chance, "new": new.round(6)})


def pool(rng, n):
    return predictions(rng, n).drop(columns="y")


def stream(rng, n):
    """The error is at the limit, so that no verdict ends the work early."""
    y = rng.integers(2, size=n)
    return pd.DataFrame({"y": y, "p": y ^ (rng.random(n) < 0.05)})


def good_stream(rng, n):
    y = rng.integers(2, size=n)
    return pd.DataFrame({"y": y, "p": y ^ (rng.random(n) < 0.03)})


def scores(rng, n):
    return pd.DataFrame({"score": rng.beta(5, 2, n)})


def judged(rng, n):
    judge = rng.beta(0.5, 0.5, n)
    human = np.where(rng.permutation(n) < 300, rng.random(n) < judge, np.nan)
    return pd.DataFrame({"human": human, "judge": judge.round(4)})


def leaderboard(rng, n, models=20):
    skill = rng.normal(size=(n, 1)) + np.linspace(0, 1, models) + rng.normal(size=(n, models))
    return pd.DataFrame(1 / (1 + np.exp(-skill))).round(4).add_prefix("m")


def long_leaderboard(rng, n):
    return (leaderboard(rng, n, 200) > 0.5).astype("int8")


def numbers(rng, n, columns=20):
    """Correlated columns. Five matter, through slopes, a product and a wave, under noise."""
    X = rng.normal(size=(n, columns)) + 0.5 * rng.normal(size=(n, 1))
    score = X[:, 0] - 0.7 * X[:, 1] + 0.8 * X[:, 2] * X[:, 3] + np.sin(2 * X[:, 4])
    target = (score + 0.5 * rng.normal(size=n) > 0.5).astype(int)
    return pd.DataFrame(X).add_prefix("x").assign(target=target)


def labelled(rng, n):
    """Nine rounded numbers, one with gaps, and three columns of text."""
    table = numbers(rng, n, 12).round(3)
    for name, levels in (("x1", 6), ("x10", 3), ("x11", 12)):
        table[name] = pd.qcut(table[name], levels, labels=False).map("level {}".format)
    return table.assign(x3=table.x3.mask(rng.random(n) < 0.05))


def positives(rng, n):
    table = labelled(rng, n)
    return table.assign(target=table.target * (rng.random(n) < 0.5))


def training_rows():
    """What both sides' models for `predict` learn from."""
    return labelled(np.random.default_rng(0), 2000)


def new_rows(rng, n):
    return labelled(rng, n).drop(columns="target")


def expectation(rng, n):
    """The error at which about n labels certify 5%."""
    return {".txt": f"{0.05 - 0.5 / n**0.5:.5f}"}


def log(rng, n):
    """A log of lm-evaluation-harness, at 4 kB a line."""
    words = [f"word{i}" for i in range(1000)]
    texts = [" ".join(rng.choice(words, 100)) for _ in range(50)]
    lines = (
        {
            "doc_id": i,
            "doc": {"question": texts[i % 50], "answer": texts[i % 49]},
            "target": str(i),
            "arguments": {"gen_args_0": {"arg_0": texts[i % 47], "arg_1": {"until": ["\n"]}}},
            "resps": [[texts[i % 43]]],
            "filtered_resps": [texts[i % 43]],
            "filter": "none",
            "metrics": ["exact_match"],
            "exact_match": float(rng.random() < 0.7),
        }
        for i in range(n)
    )
    return {".jsonl": "".join(json.dumps(line) + "\n" for line in lines)}


def suite(rng, n):
    """Runs of lm-evaluation-harness laid out as five-shot MMLU's, at 12 kB a line, file by file."""
    words = [f"word{i}" for i in range(1000)]
    texts = [" ".join(rng.choice(words, 55)) + '\nA. "a"\nB. b\nAnswer:' for _ in range(50)]
    sizes = rng.multinomial(SUITE_SAMPLES - 5700, rng.dirichlet(np.full(57, 0.5))) + 100
    tasks, stamp = [f"subject_{at}" for at in range(57)], "2025-01-01T00-00-00.000000"
    for model in range(max(n // SUITE_SAMPLES, 1)):
        rights = [rng.random(size) < 0.7 - model / 100 for size in sizes]
        for task, right in zip(tasks, rights, strict=True):
            lines = (_sample(task, at, float(acc), texts) for at, acc in enumerate(right))
            yield f"m{model}/samples_{task}_{stamp}.jsonl", "".join(lines)
        means = dict(zip([*tasks, "all"], [*rights, np.concatenate(rights)], strict=True))
        results = {
            "results": {name: {"acc,none": right.mean()} for name, right in means.items()},
            "group_subtasks": {"all": tasks},
            "configs": {task: {"metric_list": [{"metric": "acc"}]} for task in tasks},
            "model_name": f"m{model}",
        }
        yield f"m{model}/results_{stamp}.json", json.dumps(results)


def _sample(task, at, acc, texts):
    prompt, answers = "\n\n".join([*texts[:5], texts[at % 50]]), [["-1.25", "False"]] * 4
    line = {
        "doc_id": at,
        "doc": {"question": texts[at % 50], "subject": task, "choices": [*"abcd"], "answer": 1},
        "target": "1",
        "arguments": {f"gen_args_{i}": {"arg_0": prompt, "arg_1": "ABCD"[i]} for i in range(4)},
        "resps": [[answer] for answer in answers],
        "filtered_resps": answers,
        "filter": "none",
        "metrics": ["acc"],
        **dict.fromkeys(["doc_hash", "prompt_hash", "target_hash"], f"{task} {at}".ljust(64, "0")),
        "acc": acc,
    }
    return json.dumps(line) + "\n"


def parquet_file(rng, n):
    y = rng.integers(2, size=n, dtype="int8")
    right = {f"m{i}": (rng.random(n, "float32") < 0.9 - i / 100).view("int8") for i in range(3)}
    return pd.DataFrame({"y": y, "p": y ^ (1 - right["m0"]), **right})


def parquet_folder(rng, n):
    return [parquet_file(rng, n // PARTS) for _ in range(PARTS)]


def parquet_scores(rng, n):
    return pd.DataFrame({f"m{i}": rng.random(n, "float32") ** (1 + i / 100) for i in range(3)})


def parquet_numbers(rng, n):
    return numbers(rng, n, 50)


def write(kind, n, stem, real=None):
    """Write one input, generated or made from a real table, and return its path."""
    rng, path = np.random.default_rng([n, *kind.encode()]), stem.with_suffix(".parquet")
    made = _real(kind, real) if real else globals()[kind](rng, n)
    if isinstance(made, dict):
        [(suffix, text)] = made.items()
        (path := stem.with_suffix(suffix)).write_text(text)
    elif isinstance(made, Iterator):
        for name, text in made:
            (stem / name).parent.mkdir(parents=True, exist_ok=True)
            (stem / name).write_text(text)
        return stem
    elif isinstance(made, list):
        path.mkdir()
        for number, part in enumerate(made):
            part.to_parquet(path / f"part-{number:02}.parquet", index=False)
    elif kind.startswith("parquet"):
        made.to_parquet(path, index=False)
    else:
        made.to_csv(path := stem.with_suffix(".csv"), index=False)
    return path


def _real(kind, path):
    """Shuffled, with the commonest target against the rest; as numbers, coded and standardised."""
    table = pd.read_csv(path).sample(frac=1, random_state=0)
    target = table.pop("target")
    is_quantity = target.dtype.kind in "if" and target.nunique() > 20
    target = target > target.median() if is_quantity else target == target.mode()[0]
    if kind == "numbers":
        table = table.apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c)[0])
        table = ((table - table.mean()) / table.std()).fillna(0)
    return table.assign(target=target.astype(int))
