"""Small hand-made pages, whose reports can be checked by eye."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.graph.drift import make_profile
from dgp.graph.lines import with_lines
from dgp.graph.nodes import Graph, Line
from dgp.graph.predict import Predictor
from dgp.graph.record import make_record
from dgp.graph.validation import GRAPH, Trial, Validation
from dgp.model import Model

NAMES = ("dose", "seen", "ward")
_NEW_YEAR = 1_704_067_200  # of 2024


def table(seed=0, names=NAMES):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2023-07-01") + pd.to_timedelta(rng.permutation(366)[:300], "D")
    cells = (rng.permutation(np.linspace(0, 4, 300)), days, rng.choice(["east", "west"], 300))
    return pd.DataFrame(dict(zip(names, cells, strict=True)))


def labels(classes=("well", "ill")):
    return np.resize(classes, 300)


def page_model(classes=("well", "ill"), names=NAMES):
    """3 points for a dose above 1, then 2 more in the east; 1 from 2024. With one class it is numeric."""
    columns = tuple(map(Column, names, ("number", "date", "category"), ((), (), ("east", "west"))))
    size = len(classes)

    def points(amount):
        return tuple(amount * place for place in range(size)) if size > 1 else (amount,)

    lines = (
        Line(Question(0, (1.0,)), (0, 1), points(3)),
        Line(Question(2, groups=((0,),), missing=1), (1, 0), points(2), after=(0,)),
        Line(Question(1, (_NEW_YEAR - 1.0,)), (0, 1), points(1)),
    )
    base = (2 * (size == 2), *[0] * (size - 1))
    graph = with_lines(Graph(names, columns, classes, (1.0,) * size, (), (), base), lines)
    predictor = Predictor(graph)
    values, n_rows = predictor.encode(table(names=names))
    amounts = np.arange(300.0) if size == 1 else None
    record = make_record(predictor, values, np.arange(n_rows) % size, np.ones(n_rows, int), "state", amounts)
    return Model(graph, replace(record, profiles=tuple(map(make_profile, columns, values))))


def validated(model):
    """The model, with made-up held-out figures of every kind that it can have."""
    size = len(model.graph.classes)
    figures = {"accuracy": 0.825, "error": 0.02, "balanced": 0.8, "auc": 0.9, "log_loss": 0.4, "cost": 0.3}
    figures = {"r2": 0.825, "mean_error": 2370.0} if size == 1 else figures | {"calibration": 0.02}
    both = {GRAPH: figures | {"tests": 3}, "logistic regression": figures | {"tests": 4264}}
    validation = Validation(
        (Trial("5-fold cross-validation", 300, both), Trial("the latest rows", 60, both)),
        confusion=((300,) * size,) * size if size > 1 else (),
        calibration=((0.1, 0.2, 0.5), (0.8, 0.7, 0.5)),
        stability={column.name: 0.4 for column in model.graph.columns},
        warnings=("<b>dose</b> may be a leak.",),
    )
    if size == 2:
        validation = replace(
            validation, label=1, roc=((0, 0), (0.2, 0.8), (1, 1)), cutoffs=((0.5, 0.4, 0.77, 0.83),)
        )
    return Model(model.graph, replace(model.record, validation=validation))
