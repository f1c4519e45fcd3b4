"""Time each topic at its defaults, as a command that writes its page, with compiled code cached."""

import os
import subprocess
import sys
import tempfile

from certlearn.lab import TOPICS


def main():
    print("| Topic | Seconds | CPU seconds |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in TOPICS:
            line = [
                sys.executable,
                "-m",
                "certlearn",
                "lab",
                name,
                "--report",
                f"{folder}/lab.html",
            ]
            before = os.times()
            subprocess.run(line, check=True, capture_output=True)
            *_, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))
            print(f"| {name} | {wall:.1f} | {user + system:.1f} |", flush=True)


if __name__ == "__main__":
    main()
