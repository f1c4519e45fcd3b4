"""Finding and editing the real logs in suites/."""

import json
from pathlib import Path

LOGS = Path(__file__).with_name("suites")
HARNESS, INSPECT, PROMPTFOO = LOGS / "lm_eval", LOGS / "inspect", LOGS / "promptfoo"


def one(folder, pattern):
    [path] = folder.rglob(pattern)
    return path


def edit(path, change):
    log = json.loads(path.read_bytes())
    change(log)
    path.write_text(json.dumps(log))
