"""The report's square plots of held-out rows. They draw totals, never rows."""

import math

from plaintree.show.markup import FAINT, INK, MUTED, box, opening, text, tooltip, width
from plaintree.show.scene import ACCENT, COLOURS
from plaintree.tree import wording
from plaintree.tree.error_estimate import ErrorEstimate
from plaintree.tree.intervals import rate_interval
from plaintree.tree.ranking import Ranking

_SIDE, _TOP, _BELOW = 320, 12, 48


def error_plot(estimate: ErrorEstimate) -> str:
    step, most, parts = _SIDE / len(estimate.grid), max(map(max, estimate.grid)), []
    for actual, line in enumerate(estimate.grid):
        for predicted, count in filter(lambda cell: cell[1], enumerate(line)):
            shade = f' opacity="{0.12 + 0.88 * math.sqrt(count / most):.2f}"'
            cell = box(predicted * step, -(actual + 1) * step, step, step, COLOURS[0], shade)
            parts.append(f"<g>{tooltip(wording.counted(count, 'row'))}{cell}</g>")
    low, high = estimate.grid_range
    return _square(parts, _ticks(low, high, estimate.unit), "predicted", "actual")


def gains_chart(ranking: Ranking, name: str) -> str:
    path = "".join(f"L{_at(gain.rows, gain.positives)}" for gain in ranking.gains)
    parts = [f'<path d="M0 0{path}" fill="none" stroke="{ACCENT}" stroke-width="2.5"/>']
    for gain in ranking.gains:
        tip = f"{gain.rows:.0%} of the rows hold {wording.percent(gain.positives)} of {name}"
        parts.append(_dot(gain.rows, gain.positives, tip))
    return _square(parts, _ticks(0, 100, "%"), "share of rows, likeliest first", "share found")


def calibration_plot(ranking: Ranking, n_cases: int, probability_name: str) -> str:
    groups, parts = ranking.calibration, []
    intervals = [rate_interval(group.rate, group.rows * n_cases) for group in groups]
    top = min(1.05 * max(1e-6, *(max(group.probability, group.rate) for group in groups)), 1)
    top = 1 if top > 0.7 else min(1.25 * top, 1)
    for group, (low, high) in zip(groups, intervals, strict=True):
        x, ends = group.probability / top, (low / top, min(high / top, 1))
        parts.append(f'<path d="M{_at(x, ends[0])}L{_at(x, ends[1])}" stroke="{ACCENT}"/>')
        expected, rate = wording.percent(group.probability), wording.percent(group.rate)
        parts.append(_dot(x, group.rate / top, f"{probability_name} {expected}, rate {rate}"))
    return _square(parts, _ticks(0, 100 * top, "%"), probability_name, "observed rate")


def _at(across: float, up: float) -> str:
    return f"{across * _SIDE:.1f} {-up * _SIDE:.1f}"


def _dot(across: float, up: float, tip: str) -> str:
    place = f'transform="translate({_at(across, up)})"'
    return f'<circle {place} r="4" fill="{ACCENT}">{tooltip(tip)}</circle>'


def _square(parts: list[str], ticks: list[tuple[float, str]], across: str, up: str) -> str:
    """Both axes have one scale. The parts are placed from the lower left corner."""
    widest = max((width(words) for _, words in ticks), default=0)
    frame = [
        box(0, -_SIDE, _SIDE, _SIDE, "none", f' stroke="{FAINT}"'),
        f'<path d="M0 0L{_at(1, 1)}" stroke="{INK}" stroke-dasharray="4 4"/>',
    ]
    centred, crowded = ' text-anchor="middle"', widest * len(ticks) > 0.8 * _SIDE
    for at, (share, words) in enumerate(ticks):
        frame.append(text(words, -6, 4 - share * _SIDE, ' text-anchor="end"'))
        frame.append(text(words, share * _SIDE, 18, centred) * (not (crowded and at % 2)))
    left = round(widest) + 36
    frame.append(text(across, _SIDE / 2, 40, centred))
    frame.append(text(up, _SIDE / 2, 14 - left, centred + ' transform="rotate(-90)"'))
    size = left + _SIDE + round(widest / 2) + 8, _TOP + _SIDE + _BELOW
    return (
        opening(*size, f"A plot of {up} against {across}", ' role="img" class="plot"')
        + f'<g transform="translate({left} {_TOP + _SIDE})" fill="{MUTED}">'
        + f"{''.join(parts + frame)}</g></svg>"
    )


def _ticks(low: float, high: float, unit: str) -> list[tuple[float, str]]:
    """Round values, each with its share of the way along."""
    least = max((high - low) / 6, 1e-300)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * times for times in (1, 2, 5, 10, 20) if power * times >= least)
    values = [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)[:8]]
    decimals = wording.decimals_for(step, 1)
    return [((x - low) / (high - low), wording.quantity(x, decimals, unit)) for x in values]
