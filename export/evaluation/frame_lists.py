"""An evaluation with every frame, as CSV for spreadsheets and as JSON for programs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import msgspec

from edge.files import printable
from edge.records.spreadsheet import csv_lines
from edge.videos import locate
from export.data.labels.formats import OWN_RESULTS
from export.evaluation.evaluation import Evaluation, TriedRecipe, versions
from export.evaluation.outcomes import FrameResult, FrameResults
from export.evaluation.rates import Rate, auroc
from export.evaluation.summary import at_sensitivities


def as_csv(evaluation: Evaluation) -> str:
    rows = list(_frames(evaluation))
    cells = ([_cell(value) for value in row.values()] for row in rows)
    return "".join(csv_lines(",".join(rows[0]), cells))


def as_json(evaluation: Evaluation) -> str:
    tested = evaluation.tested
    sensitivities = at_sensitivities(tested.outcomes, tested.recipe.manifest.sensitivity)
    content = {
        "pickglass": versions()["pickglass"],
        "result": evaluation.result,
        "criteria": list(map(asdict, evaluation.checks)),
        "warnings": evaluation.warnings,
        "notes": evaluation.notes,
        "date": evaluation.date.isoformat(timespec="seconds"),
        "versions": versions(),
        "folder": str(evaluation.folder),
        "frames_camera": msgspec.to_builtins(evaluation.data.camera),
        **_tried(tested),
        "compared": evaluation.other and _tried(evaluation.other),
        "sensitivities": [
            {"sensitivity": value, "caught": _rate(caught), "false_rejects": _rate(rejected)}
            for value, (caught, rejected) in sensitivities.items()
        ],
        "frames": list(_frames(evaluation)),
    }
    return json.dumps(content, indent=1)


def is_own(path: Path) -> bool:
    """Whether an earlier evaluation wrote it."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(OWN_RESULTS.match(file.read(1000)))


def _tried(tried: TriedRecipe) -> dict[str, object]:
    manifest, outcomes = tried.recipe.manifest, tried.outcomes
    recipe = {"path": str(tried.path), "sha256": tried.sha256, "digest": tried.recipe.digest}
    settings = {name: getattr(manifest, name) for name in ("revision", "sensitivity", "camera")}
    return {
        "recipe": recipe | msgspec.to_builtins(settings),
        "caught": _rejected(outcomes.faulty),
        "false_rejects": _rejected(outcomes.good),
        "auroc": _auroc(outcomes),
    }


def _auroc(outcomes: FrameResults) -> float | None:
    good, faulty = ([each.score for each in group] for group in (outcomes.good, outcomes.faulty))
    return auroc(good, faulty) if good and faulty else None


def _rejected(frames: Sequence[FrameResult]) -> dict[str, object] | None:
    return _rate(Rate.of(each.rejected for each in frames))


def _rate(rate: Rate) -> dict[str, object] | None:
    return asdict(rate) | {"share": rate.share, "interval": rate.interval} if rate.total else None


def _frames(evaluation: Evaluation) -> Iterator[dict[str, object]]:
    others = {each.sample.path: each for each in evaluation.other.outcomes.everything} if evaluation.other else {}
    for each in evaluation.tested.outcomes.everything:
        file, number = locate(each.sample.path)
        row: dict[str, object] = {"path": str(file), "frame": number, "kind": each.sample.kind}
        row |= {"should": "reject" if each.faulty else "pass", **_verdict(each), "ms": each.ms, "taught": each.taught}
        row["found"] = each.marked.found if each.marked else None
        if other := others.get(each.sample.path):
            row |= {f"other_{name}": value for name, value in _verdict(other).items()}
        yield row


def _verdict(result: FrameResult) -> dict[str, object]:
    return {"verdict": result.verdict, "reason": result.reason, "score": result.score if result.judged else None}


def _cell(value: object) -> object:
    return printable(value) if isinstance(value, str) else int(value) if isinstance(value, bool) else value
