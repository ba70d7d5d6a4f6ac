"""Takes the seeded property test of the line to a million parts, and two hundred webs, on the virtual clock.

Every part must get exactly one outcome, no uninspected part may pass, and no pulse may land on a neighbour,
over random triggers, speeds, stalls, drops and late results. It stops at the first broken promise.
"""

import argparse
import time
from collections import Counter

from tests.edge.line.random_lines import check_parts, check_web

PARTS_PER_LINE = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=1_000_000)
    parts = parser.parse_args().parts
    lines = parts // PARTS_PER_LINE
    for title, runs in (
        (f"{parts:,} parts on {lines} lines", (check_parts(seed, PARTS_PER_LINE) for seed in range(lines))),
        (f"{lines // 5} webs of 20 s", (check_web(seed, 20) for seed in range(lines // 5))),
    ):
        started, reasons = time.process_time(), sum(runs, Counter())
        shares = ", ".join(f"{count:,} {reason or 'passed'}" for reason, count in reasons.most_common())
        print(f"{title}: all promises kept in {time.process_time() - started:.0f} s; outcomes: {shares}")


if __name__ == "__main__":
    main()
