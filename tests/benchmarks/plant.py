"""The simulated plant at length, on real pictures: 10 km of web and 100,000 parts while things fail at random.

It exits 1 if anything bad or unseen meets an open gate, or if under 95% of good material passes with no failure.
"""

import argparse
import itertools
import sys
import time

from tests.benchmarks.common import data_folder
from tests.system import products
from tests.system.parts_plant import run_parts
from tests.system.plant import PlantScore
from tests.system.web_plant import run_web

SECONDS_PER_RUN = 200


def run_until(line, product, amount, **details):
    score, seeds = PlantScore(), itertools.count()
    while score.amount < amount:
        seed = next(seeds)
        run = line(product, seed, SECONDS_PER_RUN, ("encoder", "running")[seed % 2], **details)
        score += run
        print(f"{score.amount / amount:4.0%}", *run.escaped, end="\n" if run.escaped else "\r", file=sys.stderr)
    return score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--km", type=float, default=10)
    parser.add_argument("--parts", type=int, default=100_000)
    parser.add_argument("--only", metavar="NAME", help="cloth, boards, film or parts")
    options, data, holds = parser.parse_args(), data_folder(), True
    mm = options.km * 1e6
    for name, line, make, amount, unit in (
        ("cloth", run_web, lambda: products.real_cloth(data / "aitex/02"), 0.5 * mm, 1e3),
        ("boards", run_web, lambda: products.real_boards(data / "wood"), 0.5 * mm, 1e3),
        ("film", run_web, products.generated_film, 0.3 * mm, 1e3),
        ("parts", run_parts, lambda: products.real_parts(data / "figurine"), options.parts, 1),
    ):
        if options.only not in (None, name):
            continue
        started, product = time.process_time(), make()
        failing, sound = run_until(line, product, amount), run_until(line, product, amount / 10, kinds=())
        share, escaped = sound.good_passed / sound.good, failing.escaped + sound.escaped
        print(
            f"{name}: {failing.amount / unit:,.0f} {'m' if unit > 1 else 'parts'}, {failing.planted} planted defects, "
            f"{failing.failures.total()} failures, {len(escaped)} escapes {escaped[:10] or ''}; "
            f"with no failure {share:.1%} of good material passes ({time.process_time() - started:.0f} s)",
            flush=True,
        )
        holds &= not escaped and share >= 0.95
    sys.exit(not holds)


if __name__ == "__main__":
    main()
