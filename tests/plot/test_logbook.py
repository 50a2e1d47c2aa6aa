import pytest

import dgp


def logbook(values):
    return [{"gen": number, "best": value} for number, value in enumerate(values)]


def test_repeated_runs_are_a_mean_in_a_band():
    (panel,) = dgp.plot_logbook([logbook([1, 2, 5]), logbook([3, 4])]).axes
    assert [line.get_ydata().tolist() for line in panel.lines] == [[2, 3, 4.5]]
    (band,) = panel.collections
    assert band.get_paths()[0].vertices[:, 1].min() == 1


@pytest.mark.parametrize("n_names", [6, 14])
def test_the_legend_fits(n_names):
    figure = dgp.plot_logbook({f"a recipe with a long name, {n}": logbook([1, n]) for n in range(n_names)})
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y1 <= figure.bbox.y1
    assert figure.axes[0].bbox.height > 150


def test_a_band_stays_within_the_runs():
    runs = [[{"gen": gen, "accuracy": value} for gen in (0, 1)] for value in (1.0, 1.0, 0.7)]
    band = dgp.plot_logbook(runs).axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert 0.7 < band.min() < 0.75 and band.max() == 1
