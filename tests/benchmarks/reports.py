"""Holds the screen, the CSV and the print of many reports against the truth of a simulated plant."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from tests.edge.panel.browsing import chromium
from tests.system.roll_plant import RollPlant
from tests.system.test_reports import LINES, check


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--printed", type=int, default=10, metavar="SEEDS", help="how many of them are printed too")
    options = parser.parse_args()
    with chromium() as browser:
        for line in LINES:
            results, prints = Counter(), 0
            for seed in range(options.seeds):
                printer = browser if seed < options.printed else None
                with tempfile.TemporaryDirectory() as folder:
                    results += check(RollPlant(Path(folder), seed, line), printer, prints_all=True)
                prints = results.total() if printer else prints
            print(f"{line}: all {results.total()} reports are true, {prints} in print too: {dict(results)}", flush=True)


if __name__ == "__main__":
    main()
