"""Holds thousands of reports against the truth of a simulated plant: `python -m tests.benchmarks.reports [SEEDS]`."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.system.roll_plant import RollPlant
from tests.system.test_reports import LINES, check


def main(seeds=100):
    for line in LINES:
        results = Counter()
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                results += check(RollPlant(Path(folder), seed, line))
        print(f"{line}: all {results.total()} reports are true: {dict(results.most_common())}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
