"""The report's line charts, as SVG that is narrow enough to be read unscaled on a phone."""

import html
import math
from collections.abc import Sequence

import numpy as np

_WIDTH, _HEIGHT = 340, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 318, 28, 208  # of the plotting area
_MOST_TICKS = 5


def line_chart(
    points: Sequence[Sequence[float]],
    x_title: str,
    y_title: str,
    *,
    shares: bool = False,
    diagonal: bool = False,
    dots: bool = False,
) -> str:
    """Join the (x, y) `points`. With `shares` both axes are in percent; a `diagonal` gives them one scale."""
    xs, ys = np.transpose([point[:2] for point in points if np.isfinite(point[:2]).all()] or [(0, 0)])
    x_ticks, y_ticks = [_ticks([*xs, *ys, *[0] * shares])] * 2 if diagonal else (_ticks(xs), _ticks(ys))

    def across(x: float) -> str:
        return f"{np.interp(x, (x_ticks[0], x_ticks[-1]), (_LEFT, _RIGHT)):.1f}"

    def down(y: float) -> str:
        return f"{np.interp(y, (y_ticks[0], y_ticks[-1]), (_BOTTOM, _TOP)):.1f}"

    x_title, y_title = html.escape(x_title), html.escape(y_title)
    parts = [
        f'<text x="0" y="14">{y_title}</text>',
        f'<text x="{_RIGHT}" y="{_HEIGHT - 5}" text-anchor="end">{x_title}</text>',
    ]
    for tick, label in zip(x_ticks, _labels(x_ticks, shares), strict=True):
        parts.append(f'<path class="grid" d="M{across(tick)} {_TOP}V{_BOTTOM}"/>')
        parts.append(f'<text x="{across(tick)}" y="{_BOTTOM + 18}" text-anchor="middle">{label}</text>')
    for tick, label in zip(y_ticks, _labels(y_ticks, shares), strict=True):
        parts.append(f'<path class="grid" d="M{_LEFT} {down(tick)}H{_RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{down(tick)}" dy="4" text-anchor="end">{label}</text>')
    if diagonal:
        parts.append(f'<path class="diagonal" d="M{_LEFT} {_BOTTOM}L{_RIGHT} {_TOP}"/>')
    places = [(across(x), down(y)) for x, y in zip(xs, ys, strict=True)]
    parts.append(f'<polyline points="{" ".join(map(",".join, places))}"/>')
    parts += [f'<circle cx="{x}" cy="{y}" r="3.5"/>' for x, y in places if dots]
    described = f'role="img" aria-label="{y_title} against {x_title}"'
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" {described}>{"".join(parts)}</svg>'


def _ticks(values: Sequence[float] | np.ndarray) -> list[float]:
    """Round numbers from below the values to above them; whole ones if the values are counts."""
    low, high = float(min(values)), float(max(values))
    if high - low <= 1e-9 * abs(high):
        low, high = low - abs(low) / 20, high + (abs(high) / 20 or 1)
    least = (high - low) / _MOST_TICKS
    if high > 1 and all(value == int(value) for value in values):
        least = max(least, 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))
    return [step * at for at in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _labels(ticks: Sequence[float], shares: bool) -> list[str]:
    largest = max(map(abs, ticks))
    large = [(size, mark) for size, mark in ((1e9, "bn"), (1e6, "m"), (1e3, "k")) if largest >= 5 * size]
    size, mark = (0.01, "%") if shares else [*large, (1, "")][0]
    return [f"{tick / size:.6g}{mark}" if tick else "0" for tick in ticks]
