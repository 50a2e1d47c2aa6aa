"""The inner loops of coding a column, of the search for bands, and of the teacher's trees."""

import numpy as np

from dgp.kernels.jit import kernel, step
from dgp.kernels.rng import below

MISSING = 65  # a column's last code; its values have the first few
N_CODES = MISSING + 1
MAX_BANDS = 8
NOT_ASKED = 255  # in place of a row's band
_RUN = 256  # rows that are searched side by side, so that their loads overlap
_LIGHT = 1e-12


@kernel
def find_bins(values: np.ndarray, edges: np.ndarray, absent: int, bins: np.ndarray) -> None:
    """As `np.searchsorted(edges, values, "right")`, for 2**k - 1 edges. NaN gets `absent`."""
    for first in range(0, len(values), _RUN):
        run, found, half = values[first : first + _RUN], bins[first : first + _RUN], (len(edges) + 1) // 2
        for row in range(len(run)):
            found[row] = 0
        while half:
            for row in range(len(run)):
                found[row] += half * (edges[np.uint64(found[row] + half - 1)] <= run[row])
            half //= 2
        for row in range(len(run)):
            found[row] += absent * (run[row] != run[row])


@kernel
def sum_bins(
    values: np.ndarray,
    bins: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Each bin's `sums`: least and greatest value, weight, and by slot the amounts and their squares."""
    for row in range(len(values)):
        place, slot = np.uint64(bins[row]), np.uint64(3 + 2 * slots[row])
        weighted = weights[row] * amounts[row]
        sums[place, 0] = min(sums[place, 0], values[row])
        sums[place, 1] = max(sums[place, 1], values[row])
        sums[place, 2] += weights[row]
        sums[place, slot] += weighted
        sums[place, slot + np.uint64(1)] += weighted * amounts[row]


@step
def surprise(running: np.ndarray, low: int, high: int, start: int, stop: int) -> float:
    """The squared z-score of bins `low` to `high` among those from `start` to `stop`.

    `running` has cumulative weights, amounts and squares. The scatter is the larger of the window's own and
    the usual, so that neither a few wild amounts nor a run of the common class looks like evidence.
    """
    weight, whole = running[high, 0] - running[low, 0], running[stop, 0] - running[start, 0]
    mean = (running[stop, 1] - running[start, 1]) / whole
    amount = running[high, 1] - running[low, 1]
    own_scatter = running[high, 2] - running[low, 2] - 2 * mean * amount + mean**2 * weight
    usual_scatter = weight * ((running[stop, 2] - running[start, 2]) / whole - mean**2)
    return (amount - mean * weight) ** 2 / (max(own_scatter, usual_scatter) * (1 - weight / whole) + 1e-6)


@kernel
def best_window(running: np.ndarray, start: int, stop: int, window: np.ndarray) -> float:
    """Fill `window` with the run of bins that differs most from the rest, and return its `surprise`."""
    best, width = 0.0, np.int64(1)
    while width < stop - start:
        for first in range(start - width // 2, stop, (width + 1) // 2):
            low, high = first if first > start else start, first + width if first + width < stop else stop
            found = surprise(running, low, high, start, stop)
            if found > best:
                best, window[0], window[1] = found, low, high
        width *= 2
    for turn in range(4 * (best > 4)):  # each end in turn moves to its best place
        side = turn % 2
        for end in range(start, stop + 1):
            low, high = window[0] if side else end, end if side else window[1]
            found = surprise(running, low, high, start, stop) if low < high else 0.0
            if found > best:
                best, window[side] = found, end
    return best


@kernel
def fill_histograms(
    cells: np.ndarray, bands: np.ndarray, slopes: np.ndarray, least: float, rows: np.ndarray, sums: np.ndarray
) -> None:
    """Add the `slopes` (totals, rows) to `sums` (totals, bands, cells), at each of a row's `cells`.

    A slope is a complex number, so that one addition takes both its residual and its curvature. Rows that
    are not asked, or have a slope below `least`, are passed over; `rows` is room for a list of the others.
    """
    for total in range(len(slopes)):
        n_rows = 0
        for row in range(len(bands)):
            rows[n_rows], slope = row, slopes[total, row]
            n_rows += (bands[row] != NOT_ASKED) & (abs(slope.real) + slope.imag > least)
        for row in rows[:n_rows]:
            slope, band = slopes[total, row], bands[row]
            for column in range(cells.shape[1]):
                sums[total, band, cells[row, column]] += slope


@kernel
def best_single_cuts(sums: np.ndarray, n_codes: np.ndarray, ridge: float, gains: np.ndarray) -> None:
    """What the best cut of each histogram (..., columns, codes) gains, with a band for missing values."""
    for part in range(len(sums)):
        for column in range(len(n_codes)):
            histogram, whole, lower, best = sums[part, column], 0j, 0j, 0.0
            for code in range(n_codes[column]):
                whole += histogram[code]
            mean = whole.real / (whole.imag + _LIGHT)
            for code in range(n_codes[column] - 1):
                lower += histogram[code]
                curvature = lower.imag * (whole.imag - lower.imag) / (whole.imag + _LIGHT)
                best = max(best, (lower.real - mean * lower.imag) ** 2 / (abs(curvature) + ridge))
            absent = histogram[MISSING]
            curvature = absent.imag * whole.imag / (absent.imag + whole.imag + _LIGHT)
            excess = (absent.real - mean * absent.imag) * whole.imag / (absent.imag + whole.imag + _LIGHT)
            gains[part, column] = (best + excess**2 / (curvature + ridge)) / 2


@kernel
def best_partitions(
    running: np.ndarray, rules: np.ndarray, ridge: float, support: float, gains: np.ndarray, lasts: np.ndarray
) -> None:
    """Dynamic programming over cumulative slopes (places, totals), for each number of bands at once.

    `gains[p, b]` becomes the most that b bands gain up to place p, and `lasts[p, b]` the start of the last of
    them. `rules` says whether a place may be a cut (1), or must (2). A band needs a curvature of `support`.
    """
    for stop in range(1, len(running)):
        for start in range(stop - 1 if rules[stop] else -1, -1, -1):
            gain, curvature = 0.0, 0.0
            for total in range(running.shape[1]):
                band = running[stop, total] - running[start, total]
                gain += band.real**2 / (2 * (band.imag + ridge))
                curvature += band.imag
            if curvature >= support or rules[start] == rules[stop] == 2:
                for n_bands in range(1, gains.shape[1]):
                    if gains[start, n_bands - 1] + gain > gains[stop, n_bands]:
                        gains[stop, n_bands], lasts[stop, n_bands] = gains[start, n_bands - 1] + gain, start
            if rules[start] == 2:
                break


@kernel
def trace_partitions(
    running: np.ndarray,
    lasts: np.ndarray,
    ridge: float,
    starts: np.ndarray,
    levels: np.ndarray,
    turns: np.ndarray,
) -> None:
    """For each number of bands, follow `lasts` back to the bands' starts, levels and turns."""
    for n_bands in range(1, len(turns)):
        stop, level = len(running) - 1, levels[n_bands]
        for band in range(n_bands - 1, -1, -1):
            start, bend = lasts[stop, band + 1], 0.0
            for total in range(running.shape[1]):
                summed = running[stop, total] - running[start, total]
                level[band, total] = summed.real / (summed.imag + ridge)
                if band + 2 < n_bands:
                    rise = level[band + 1, total] - level[band, total]
                    bend += rise * (level[band + 2, total] - level[band + 1, total])
            starts[n_bands, band], stop = start, start
            turns[n_bands] += bend < 0


@kernel
def wald(
    coefficients: np.ndarray, covariance: np.ndarray, groups: np.ndarray, room: np.ndarray, losses: np.ndarray
) -> None:
    """How far the loss rises if a group's coefficients are 0 and the rest refitted. -1 pads the `groups`."""
    for group in range(len(groups)):
        members, losses[group] = groups[group], 0.0
        for row in range(len(members)):  # Cholesky's factor, with the whitened coefficients as its last row
            if members[row] < 0:
                break
            left = coefficients[members[row]]
            for column in range(row + 1):
                rest = covariance[members[row], members[column]]
                for earlier in range(column):
                    rest -= room[row, earlier] * room[column, earlier]
                room[row, column] = rest / room[column, column] if column < row else max(rest, _LIGHT) ** 0.5
                left -= room[row, column] * room[-1, column] if column < row else 0.0
            room[-1, row] = left / room[row, row]
            losses[group] += room[-1, row] ** 2 / 2


@step
def _partition(rows: np.ndarray, start: int, stop: int, codes: np.ndarray, top: int) -> int:
    """Move the rows whose code is at most `top` to the front, without branching; return where they end."""
    for place in range(start, stop):
        row = rows[place]
        rows[place], rows[start] = rows[start], row
        start += codes[row] <= top
    return start


@kernel
def grow_tree(
    codes: np.ndarray,
    rows: np.ndarray,
    asked: np.ndarray,
    slots: np.ndarray,
    amounts: np.ndarray,
    weights: np.ndarray,
    n_tries: int,
    least_rows: int,
    stream: np.ndarray,
    stack: np.ndarray,
    sums: np.ndarray,
    answers: np.ndarray,
) -> None:
    """Grow an extremely randomised tree on `rows`, and add its leaves' means to the `asked` rows' `answers`.

    The asked rows go down the tree as it grows, so it is never stored. `rows` ends in the leaves' order.
    """
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], depth = 0, len(rows), 0, len(asked), 1
    whole, lower = sums[0], sums[1]
    while depth:
        depth -= 1
        start, stop, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        weight, is_mixed = 0.0, False
        for slot in range(len(whole)):
            whole[slot] = 0
        for row in rows[start:stop]:
            whole[slots[row]] += weights[row] * amounts[row]
            weight += weights[row]
            is_mixed |= (slots[row] != slots[rows[start]]) | (amounts[row] != amounts[rows[start]])
        best, best_column, best_top = -1.0, 0, 0
        tries_left = n_tries * (is_mixed and stop - start >= least_rows and depth + 2 < len(stack))
        for _ in range(4 * tries_left):
            column = below(stream, len(codes))
            one = codes[column, rows[start + below(stream, stop - start)]]
            other = codes[column, rows[start + below(stream, stop - start)]]
            if one == other:
                continue
            top, lower_weight, gain = min(one, other) + below(stream, abs(np.int64(one) - other)), 0.0, 0.0
            for slot in range(len(whole)):
                lower[slot] = 0
            for row in rows[start:stop]:
                share = weights[row] * (codes[column, row] <= top)
                lower[slots[row]] += share * amounts[row]
                lower_weight += share
            for slot in range(len(whole)):
                gain += (lower[slot] - whole[slot] * lower_weight / weight) ** 2
            gain /= lower_weight * (weight - lower_weight) / weight + _LIGHT
            if gain > best:
                best, best_column, best_top = gain, column, top
            if not (tries_left := tries_left - 1):
                break
        if best < 0:
            for row in asked[first:last]:
                for slot in range(len(whole)):
                    answers[row, slot] += whole[slot] / weight
            continue
        middle = _partition(rows, start, stop, codes[best_column], best_top)
        between = _partition(asked, first, last, codes[best_column], best_top)
        stack[depth, 1], stack[depth, 3] = middle, between
        stack[depth + 1, 0], stack[depth + 1, 1] = middle, stop
        stack[depth + 1, 2], stack[depth + 1, 3] = between, last
        depth += 2
