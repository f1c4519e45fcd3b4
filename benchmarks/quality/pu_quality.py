"""PUClassifier against pulearn, whose results pu_peer.py wrote to a file."""

import json
from pathlib import Path

import numpy as np

from benchmarks.quality.pu_tables import NAMES, hidden
from benchmarks.quality.real_tables import parser, tables
from certlearn import PUClassifier

HEADINGS = [
    "Supervised error",
    "pulearn's best",
    "Prior given",
    "Prior estimated",
    "pulearn's prior miss",
    "Prior miss",
    "Certified error",
]


def measured(frame, seed, peer):
    X, labelled, _, X_test, y_test, prior = hidden(frame, seed)
    given = PUClassifier(prior, "separate", random_state=seed).fit(X, labelled)
    free = PUClassifier(None, "separate", random_state=seed).fit(X, labelled)
    errors = [np.mean(model.predict(X_test) != y_test) for model in (given, free)]
    own = [*errors, abs(free.prior_ - prior), given.certificate_.claims[0].upper]
    misses = [abs(estimate - prior) for estimate in peer["priors"].values()]
    return [peer["supervised"]], list(peer["errors"].values()), misses, own


def line(name, values):
    print(f"| {name} | {' | '.join(f'{value:.3f}' for value in values)} |", flush=True)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--peer", type=Path, required=True, help="the output of pu_peer.py")
    options = options.parse_args()
    options.names, peers, rows = options.names or NAMES, json.loads(options.peer.read_text()), []
    print(f"| Table | {' | '.join(HEADINGS)} |\n|---|{'--:|' * len(HEADINGS)}")
    for name, _, frame in tables(options):
        runs = [measured(frame, seed, peer) for seed, peer in enumerate(peers[name])]
        supervised, errors, misses, own = (
            np.mean(part, axis=0) for part in zip(*runs, strict=True)
        )
        rows.append([*supervised, errors.min(), *own[:2], misses.min(), *own[2:]])
        line(name, rows[-1])
    line("Mean", means := np.mean(rows, axis=0))
    given, free = (means[2:4] - means[0]) / (means[1] - means[0])
    print(f"\nExcess error over pulearn's: {given:.2f} with the prior, {free:.2f} without.")
