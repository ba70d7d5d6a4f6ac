"""Shows how quickly the history answers with a million outcomes, beside a plain count over the same table; and what
recording costs in CPU time and disk. `python -m tests.benchmarks.history [OUTCOMES]`, about a minute.
"""

import sys
import tempfile
import time
from pathlib import Path

from edge.records.database import visit
from edge.records.history import Filter, History
from edge.records.rolls import Rolls
from edge.records.spreadsheet import roll_csv
from tests.benchmarks.common import race
from tests.edge.records.feeding import FedUnit, config_in
from tests.edge.records.filling import PERIOD_S, fill


def questions(config, outcomes):
    history, rolls = History(config.data), Rolls(config)
    began = time.time() - outcomes * PERIOD_S
    filters = {
        "everything": Filter(),
        "rejects": Filter(verdict="reject"),
        "a kind seen once, long ago": Filter(kind="moth"),
        "a rare reason": Filter(reason="late"),
        "the older half, one recipe": Filter(recipe="denim", until=began + outcomes * PERIOD_S / 2),
        "one old roll": Filter(roll=2),
        "nothing that matches": Filter(mark="faulty"),
    }

    def whole_page(wanted):
        return history.page(wanted), history.totals(wanted), history.trend(wanted), history.choices()

    def plain_count():
        with visit(history.folder) as db:
            db.execute("SELECT reason, count(*) FROM outcomes GROUP BY reason").fetchall()

    pages = {f"page, counts and trend: {name}": lambda f=wanted: whole_page(f) for name, wanted in filters.items()}
    return pages | {
        "a page deep down": lambda: history.page(before=500),
        "the list of rolls": rolls.page,
        "a roll's report and CSV": lambda: "".join(roll_csv(rolls.report(rolls.current().id))),
        "baseline: a plain count by reason": plain_count,
    }


def recording_ms(folder, outcomes=500):
    """CPU time of the whole recorder for each outcome, at 100 a second."""
    with FedUnit(config_in(folder, quota_mb=2000)) as unit:
        started = time.process_time()
        for _ in range(outcomes):
            unit.tell()
            time.sleep(0.01)
    return (time.process_time() - started) / outcomes * 1e3


def main(outcomes=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        config = config_in(Path(folder))
        fill(config, outcomes)
        size = History(config.data).folder.database.stat().st_size
        print(f"{outcomes:,} outcomes take {size / 1e6:.0f} MB, {size / outcomes:.0f} bytes each")
        for name, ms in race(questions(config, outcomes), rounds=3).items():
            print(f"{ms:8.1f} ms  {name}")
        print(f"{recording_ms(config.data):8.2f} ms  of CPU to record one more, with the stand-in that feeds it")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
