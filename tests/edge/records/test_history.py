import random
import time
from collections import Counter
from contextlib import closing

import pytest
from msgspec.structs import replace

from edge.inspection.verdict import Reason
from edge.records import schema
from edge.records.database import HistoryFolder, open_for_recording
from edge.records.history import Filter, History
from edge.records.schema import set_column
from edge.records.writer import QueuedReport, Writer
from tests.edge.records.feeding import TWILL, FedUnit, config_in, finding, outcome, wait_for
from tests.edge.records.filling import RECIPES, fill


def test_an_outcome_comes_back_as_it_was_told(tmp_path):
    found = finding(7, along=12.5, kind="<script>'\"; --")
    with FedUnit(config_in(tmp_path)) as unit:
        unit.tell(findings=(found,), lane=2, source="a.png", trial=True, start_mm=10.0, end_mm=50.0)
        entry = unit.stored()
    assert (entry.verdict, entry.reason, entry.lane, entry.source, entry.trial) == (
        "reject",
        "defect",
        2,
        "a.png",
        True,
    )
    assert (entry.findings, entry.start_mm, entry.end_mm) == ((found,), 10.0, 50.0)
    assert (entry.recipe, entry.revision, entry.digest) == ("twill", 1, TWILL.digest)
    assert entry.time == pytest.approx(time.time(), abs=60)
    assert unit.history.page(Filter(kind=found.defect.kind)) == [entry] == [unit.history.entry(entry.id)]


def test_frames_in_flight_at_a_swap_keep_their_recipe(tmp_path):
    with FedUnit(config_in(tmp_path)) as unit:
        unit.tell_status(recipe=replace(TWILL, name="denim", digest="digest-2"))
        unit.tell(recipe=TWILL)
        unit.tell()
        unit.tell(Reason.DROPPED, recipe=None, score=float("nan"))
    assert [entry.recipe for entry in unit.history.page()] == [None, "denim", "twill"]


def test_a_history_that_has_not_begun_is_empty_and_stays_so(tmp_path):
    history = History(tmp_path / "a folder? 100%")
    assert (history.page(), history.totals().total, history.trend(), history.events()) == ([], 0, [], [])
    assert history.entry(10**30) is None
    assert not list(tmp_path.iterdir())


def test_order_survives_a_jump_of_the_wall_clock_and_a_restart(tmp_path, monkeypatch):
    config, real = config_in(tmp_path / "odd? 100% #1"), time.time
    with FedUnit(config) as unit:
        unit.tell(source="first")
        unit.stored()
        monkeypatch.setattr(time, "time", lambda: real() - 86_400)
        unit.tell(source="second")
        assert "jumped by -86400 s" in wait_for(unit.history.events)[0].text
    with FedUnit(config, run="run-2") as unit:
        unit.tell(source="third", at=1.0)
    assert [entry.source for entry in unit.history.page()] == ["third", "second", "first"]
    assert [entry.source for entry in unit.history.page(Filter(since=real() - 3600))] == ["first"]


def passes_filter(entry, wanted, saved):
    return (
        wanted.verdict in (None, entry.verdict)
        and wanted.reason in (None, entry.reason)
        and wanted.kind in (None, *entry.kinds)
        and wanted.mark in (None, entry.mark, entry.mark and "any")
        and wanted.saved in (None, entry.id in saved or entry.mark is not None)
        and wanted.recipe in (None, entry.recipe)
        and (wanted.since or -1e18) <= entry.time < (wanted.until or 1e18)
    )


def test_filters_agree_with_a_plain_scan_however_the_clock_jumps(tmp_path, monkeypatch):
    monkeypatch.setattr(schema, "SPAN_SIZE", 17)
    chance, folder, now = random.Random(5), HistoryFolder(tmp_path), 5000.0
    writer = Writer(config_in(tmp_path))
    with closing(open_for_recording(folder)) as db:
        writer.begin(db)
        for _ in range(20):
            items, recipe = [], chance.choice(RECIPES)
            for _ in range(chance.randint(1, 50)):
                now += chance.uniform(-300, 300) if chance.random() < 0.02 else 1
                kinds = chance.choices(["hole", "pinhole", None], k=chance.choice([0, 0, 1, 2]))
                reason = None if kinds else chance.choice([None, None, Reason.LATE, Reason.NO_MATERIAL])
                told = outcome(1, reason, findings=tuple(finding(kind=kind) for kind in kinds), end_mm=1.0)
                items.append(QueuedReport(replace(told, recipe=recipe), now, "run"))
            writer.write(db, items, 1e9)
        saved = set(chance.sample(range(1, 300), 40))
        with db:
            set_column(db, "saved", dict.fromkeys(saved, True))
            set_column(db, "mark", {chance.randrange(1, 300): chance.choice(["good", "faulty"]) for _ in range(40)})
    history = History(tmp_path)
    everything = list(history.entries())
    assert [entry.id for entry in everything] == list(range(len(everything), 0, -1))
    times = [entry.time for entry in everything]
    options = {"verdict": ["pass", "reject"], "reason": ["defect", "late", "gap"], "kind": ["hole", "pinhole"]}
    options |= {"mark": ["good", "any"], "saved": [True, False], "recipe": ["twill"], "since": times, "until": times}
    for _ in range(150):
        wanted = Filter(**{name: chance.choice(options[name]) for name in chance.sample(list(options), 2)})
        expected = [entry for entry in everything if passes_filter(entry, wanted, saved)]
        first = history.page(wanted, limit=7)
        assert first + (history.page(wanted, first[-1].id, 7) if first else []) == expected[:14]
        totals = history.totals(wanted)
        counted = Counter({None: totals.passed, "gap": totals.gaps, **totals.rejected})
        assert counted == Counter(entry.reason for entry in expected)
        assert sum(bucket.totals.total for bucket in history.trend(wanted)) == totals.total


@pytest.mark.parametrize("points", [3, 40])
def test_the_trend_covers_all_and_shows_the_highest_judged_score(tmp_path, points):
    fill(config_in(tmp_path), 6000, per_roll=1000)
    history = History(tmp_path)
    trend = history.trend(points=points)
    assert len(trend) == points
    assert sum(bucket.totals.total for bucket in trend) == 6000
    assert [bucket.time for bucket in trend] == sorted(bucket.time for bucket in trend)
    assert max(bucket.score for bucket in trend) == max(e.score for e in history.entries(Filter(reason="defect")))
    assert history.totals(Filter(roll=2)).total == 1000
    assert history.choices()["recipe"] == ["denim", "twill"]
    assert {"moth", "hole"} < set(history.choices()["kind"])
