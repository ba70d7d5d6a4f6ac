"""The Modbus register table. docs/links.md describes it; addresses and codes never change, since PLCs rely on them."""

import struct

from edge.inspection.verdict import Reason
from edge.line.messages import Outcome, RecipeInfo, Status

TABLE_VERSION = 1
STATUS, RESULT, COUNTERS, RECIPE_NAME = 0, 10, 20, 40
REQUESTS, ANSWERS, TRIGGERED_PART = 100, 110, 113
RECENT, RECENT_PARTS, RECENT_WORDS = 200, 64, 4
RECENT_RECIPES = RECENT + RECENT_PARTS * RECENT_WORDS
SIZE = RECENT_RECIPES + 2 * RECENT_PARTS
NAME_WORDS = 16

SILENT = "not answering"
STATES = (SILENT, "starting", "no recipe", "ready", "trial", "fault", "stopped")  # the order gives the codes
PASS, DEFECT, UNJUDGED, GAP = 1, 2, 3, 4
REASONS = (
    None,
    Reason.DEFECT,
    Reason.UNREADABLE,
    Reason.WRONG_SIZE,
    Reason.NOT_A_NUMBER,
    Reason.BLACK,
    Reason.SATURATED,
    Reason.BLURRED,
    Reason.NO_MATERIAL,
    Reason.ABSENT,
    Reason.UNREGISTERED,
    Reason.FROZEN,
    Reason.LIGHT_DRIFT,
    Reason.LATE,
    Reason.DROPPED,
    Reason.UNINSPECTED,
    Reason.OBSCURED,
)
OTHER_REASON = 99


def status_words(status: Status, state: str, control: bool) -> dict[int, list[int]]:
    """Each block's words, by its first address."""
    counts, recipe = status.counts, status.recipe
    bits = (
        state == "ready",
        status.busy,
        state in ("fault", "no recipe"),
        status.line_stop,
        bool(status.warnings),
        control,
    )
    flags = sum(bit << place for place, bit in enumerate(bits))
    chosen = (*_recipe_words(recipe), status.asked_recipe)
    defective = counts.rejected.get(Reason.DEFECT, 0)
    unjudged = sum(counts.rejected.values()) - defective
    counters = (counts.outcomes, counts.passed, defective, unjudged, counts.defects, round(status.position_mm or 0))
    return {
        STATUS: [TABLE_VERSION, STATES.index(state), flags, status.heartbeat & 0xFFFF, *map(_capped, chosen)],
        COUNTERS: [word for counter in counters for word in double(counter)],
        RECIPE_NAME: _text(recipe.name if recipe else ""),
        REQUESTS: list(status.requests.values),
        ANSWERS: list(status.requests.answers),
        TRIGGERED_PART: double(status.requests.part),
    }


def result_words(outcome: Outcome) -> dict[int, list[int]]:
    rejected = DEFECT if outcome.reason is Reason.DEFECT else UNJUDGED
    result = PASS if outcome.passed else GAP if outcome.is_gap else rejected
    reason = REASONS.index(outcome.reason) if outcome.reason in REASONS else OTHER_REASON
    brief = [*double(outcome.part), result, reason]
    detail = (outcome.lane, len(outcome.findings), 1000 * outcome.score, 10 * (outcome.latency_ms or 0))
    recipe, slot = _recipe_words(outcome.recipe), outcome.part % RECENT_PARTS
    return {
        RESULT: [*brief, *map(_capped, detail), *recipe],
        RECENT + RECENT_WORDS * slot: brief,
        RECENT_RECIPES + 2 * slot: recipe,
    }


def _recipe_words(recipe: RecipeInfo | None) -> list[int]:
    return [_capped(recipe.number), _capped(recipe.revision)] if recipe else [0, 0]


def double(number: int) -> list[int]:
    """32 bits, high word first."""
    return list(divmod(number & 0xFFFF_FFFF, 0x1_0000))


def _capped(number: float) -> int:
    return max(round(min(0xFFFF, number)), 0)


def _text(text: str) -> list[int]:
    whole_letters = text.encode()[: 2 * NAME_WORDS].decode(errors="ignore").encode()
    return list(struct.unpack(f">{NAME_WORDS}H", whole_letters.ljust(2 * NAME_WORDS, b"\0")))
