"""Changes to a scorecard that its residuals suggest: new bands for its tests, and new tests."""

from collections.abc import Iterator

import numpy as np

from dgp.compact.banding import DISCOUNT, Proposal, Residuals
from dgp.compact.kernels import MAX_BANDS, best_single_cuts
from dgp.compact.objective import RIDGE, Fit, Objective
from dgp.compact.structure import Path, Split, Stretch, Structure, assemble, children, overlap

_N_PARENTS = 3  # tests whose bands are tried as conditions at one time
_N_NEW_PARENTS = 2  # and columns that are not asked yet
_SHORTLIST = 4  # of the candidates with the best single cut, these get their best bands
WIDEST = 0.85  # of a test's rows, that a condition may hold for
_FIRST_VOTED = 3  # classes that a new test counts for; more are added one by one
_MOST_TOTALS = 8  # classes that are scanned at one time


class Draft:
    """A fit that is being changed."""

    def __init__(self, objective: Objective, fit: Fit, rng: np.random.Generator) -> None:
        self.objective, self.rng, self.residuals = objective, rng, Residuals(objective, fit)
        self.splits, self.steps = {split.place: split for split in fit.structure}, dict(fit.steps)

    @property
    def structure(self) -> Structure:
        return assemble(self.splits.values())

    def _put(self, split: Split, heights: np.ndarray) -> None:
        self.residuals.count(split, heights)
        self.splits[split.place] = split
        for keys, by_total in zip(self.objective.keys(split), heights.tolist(), strict=True):
            self.steps.update(zip(keys, by_total, strict=True))

    def _some_totals(self) -> list[int]:
        """All, or of very many classes some of the commoner."""
        curvatures = self.residuals.slopes.imag
        if len(curvatures) <= _MOST_TOTALS:
            return list(range(len(curvatures)))
        doubts = curvatures.sum(axis=1) * self.rng.random(len(curvatures))
        return sorted(np.argsort(-doubts)[:_MOST_TOTALS].tolist())

    def _gains(self, sums: np.ndarray, n_codes: np.ndarray) -> np.ndarray:
        """Of the best single cut in each histogram (..., columns, codes)."""
        gains, sums = np.empty(sums.shape[:-1]), np.ascontiguousarray(sums).reshape(-1, *sums.shape[-2:])
        best_single_cuts(sums, n_codes, RIDGE + self.residuals.support, gains.reshape(-1, len(n_codes)))
        return gains

    def reband(self, split: Split, keeps_cuts: bool) -> None:
        """Give a test its best bands, given the others, and perhaps one more class."""
        objective, residuals = self.objective, self.residuals
        heights = np.array(objective.heights(split, self.steps))
        residuals.count(split, -heights)
        wider = split
        if len(split.voted) < objective.max_voted:
            totals = [total for total in self._some_totals() if total not in split.voted]
            sums = residuals.histograms(residuals.on_path(split.path), 1, totals, split.column)[0]
            gains = self._gains(sums, objective.n_codes[[split.column]])
            if gains.max() > DISCOUNT * objective.prices.number * len(heights):
                wider = split._replace(voted=tuple(sorted([*split.voted, totals[gains.argmax()]])))
        kept = {cut for child in children(self.splits.values(), split) for cut in child.path[-1].cuts}
        better = residuals.best_bands(wider, kept=split.cuts if keeps_cuts else kept)
        self._put(*((better.split, better.heights) if better.gain > -np.inf else (split, heights)))

    def add_tests(self, n_tests: int, may_nest: bool) -> None:
        """Add the tests that promise most, each on another column."""
        objective, used = self.objective, set[int]()
        lacking = objective.lacking(self.splits.values())
        for split, gain, heights in sorted(self._shortlist(n_tests, may_nest), key=lambda found: -found.gain):
            if split.column in used or len(used) >= max(n_tests, len(lacking)) or gain <= 0:
                continue
            if used:  # the tests just added may have taken what it promised
                split, gain, heights = self.residuals.best_bands(split)
                if gain <= (-np.inf if split.column in lacking else DISCOUNT * objective.prices.test):
                    continue
            if split.parent and split.parent not in self.splits:
                parent = Split((), split.path[0].column, tuple(sorted(split.path[0].cuts)), split.voted)
                self._put(parent, np.zeros((len(objective.band_starts(parent)), len(parent.voted))))
                used.add(parent.column)
            if not split.parent or split.path[-1].cuts <= set(self.splits[split.parent].cuts):
                used.add(split.column)
                self._put(split, heights)

    def _shortlist(self, n_tests: int, may_nest: bool) -> Iterator[Proposal]:
        objective, totals = self.objective, self._some_totals()
        scans = dict[Path, np.ndarray]()
        scans[()] = self.residuals.histograms(self.residuals.on_path(()), 1, totals)[0]
        for parent in self._parents(totals) if may_nest else ():
            scans |= self._under(parent, totals)
        paths, sums = list(scans), np.array(list(scans.values()))
        # What a column's bands leave on all rows is no reason to ask it again under another column.
        asked = [column for path, column in self.splits if not path]
        left = sums.real[0] / (sums.imag[0] + 1e-9)
        for path, part in zip(paths[1:], sums[1:], strict=True):
            others = [column for column in asked if column != path[-1].column]
            part.real[:, others] -= part.imag[:, others] * left[:, others]
        gains = self._gains(sums, objective.n_codes)
        n_voted = min(_FIRST_VOTED, objective.max_voted)
        prices = DISCOUNT * np.array([self._prices(path) for path in paths])
        merits = np.sort(gains, axis=1)[:, -n_voted:].sum(axis=1) - prices
        merits -= objective.usual_optimism  # or a column of many categories would crowd out all others
        n_wanted = _SHORTLIST + max(n_tests, len(objective.lacking(self.splits.values())))
        for at in np.argsort(-merits, axis=None, kind="stable")[:n_wanted].tolist():
            part, column = divmod(at, len(objective.codings))
            if merits[part, column] > -np.inf:
                by_total = gains[part, :, column]
                voted = np.argsort(-by_total)[:n_voted]
                voted = np.sort(voted[by_total[voted] >= min(by_total.max(), objective.prices.number)])
                split = Split(paths[part], column, (), tuple(totals[place] for place in voted))
                found = self.residuals.best_bands(split, sums[part, voted, column])
                if found.gain > -np.inf:
                    yield found._replace(gain=found.gain - prices[part, column])

    def _parents(self, totals: list[int]) -> Iterator[Split]:
        """Some tests to hang another under, and some unasked columns: alone, one may tell nothing."""
        objective = self.objective
        shallow = (split for split in self.splits.values() if len(split.path) + 1 < objective.max_depth)
        open_tests = [split for split in shallow if not objective.directions[split.column]]
        yield from (open_tests[at] for at in self.rng.permutation(len(open_tests))[:_N_PARENTS])
        varied = np.flatnonzero((objective.n_codes > 1) & np.equal(objective.directions, 0)).tolist()
        unasked = [column for column in varied if ((), column) not in self.splits]
        if unasked and objective.max_depth > 1:
            best = np.argsort(-self._interactions(unasked, totals), kind="stable")[:_N_NEW_PARENTS]
            for column in np.take(unasked, best).tolist():
                yield Split((), column, tuple(sorted(set(objective.central_cuts[column]))))

    def _interactions(self, columns: list[int], totals: list[int]) -> np.ndarray:
        """For each column, how far the residuals follow its product with some other column."""
        halves = self.objective.halves
        by_pair = np.zeros((len(columns), len(halves)))
        for residuals in self.residuals.slopes.real[totals]:
            by_pair += ((halves[columns] * residuals) @ halves.T) ** 2
        by_pair[np.arange(len(columns)), columns] = 0
        return by_pair.max(axis=1)

    def _under(self, parent: Split, totals: list[int]) -> dict[Path, np.ndarray]:
        """The histograms of each band of a test, and of all bands below or above each of its cuts."""
        starts, n_bands = parent.band_edges, len(parent.cuts) + 1
        by_code = np.repeat(np.arange(n_bands + 1, dtype=np.uint8), np.diff(starts))
        bands = by_code.take(self.objective.codes[parent.column]) | self.residuals.on_path(parent.path)
        sums = self.residuals.histograms(bands, n_bands + 1, totals)
        sizes = sums[:, :, 0].imag.sum(axis=(1, 2)).tolist()
        runs = {run for at in range(1, n_bands) for run in ((0, at), (at, n_bands))}
        runs |= {(at, at + 1) for at in range(n_bands + self.objective.has_missing_band(*parent.place))}
        return {
            (*parent.path, Stretch(parent.column, starts[low], starts[high])): sums[low:high].sum(axis=0)
            for low, high in sorted(runs)
            if 0 < sum(sizes[low:high]) < WIDEST * sum(sizes)
        }

    def _prices(self, path: Path) -> np.ndarray:
        """For each column, the price of a new test on this path, before its bands."""
        objective, prices = self.objective, self.objective.prices_on(path)
        is_parent_new = bool(path) and (path[:-1], path[-1].column) not in self.splits
        price = prices.test + prices.condition * len(path) + is_parent_new * (prices.test + prices.number)
        found = np.full(len(objective.codings), price)
        for other_path, column in self.splits:
            found[column] += np.inf if other_path == path else prices.turn * overlap(path, other_path)
        for depth, (column, _, _) in enumerate(path):
            above = self.splits.get((path[:depth], column))
            is_full = above and len(objective.band_starts(above)) == MAX_BANDS - 1
            found[column] += 0 if is_full and objective.may_ask_again else np.inf
        found[list(() if path else objective.lacking(self.splits.values()))] = -1e9  # it comes first
        return found
