"""Small hand-made cards, whose reports can be checked by eye."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dgp.data.columns import Column
from dgp.data.questions import Question
from dgp.data.target import Classes, Number
from dgp.model import Model
from dgp.scorecard.card import Condition, Scorecard, Test
from dgp.validation.drift import make_profile
from dgp.validation.results import GRAPH, Trial, Validation
from tests.awkward import as_model

NAMES = ("dose", "seen", "ward")
_NEW_YEAR = 1_704_067_200  # of 2024


def table(seed=0, names=NAMES):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2023-07-01") + pd.to_timedelta(rng.permutation(366)[:300], "D")
    cells = (rng.permutation(np.linspace(0, 4, 300)), days, rng.choice(["east", "west"], 300))
    return pd.DataFrame(dict(zip(names, cells, strict=True)))


def labels(classes=("well", "ill")):
    return np.resize(classes, 300)


def card_model(classes=("well", "ill"), names=NAMES):
    """3 points for a dose above 1, then 2 more in the east; 1 from 2024. With one class it is numeric."""
    columns = tuple(
        map(Column, names, ("number", "date", "category"), ((), (), ("east", "west")), strict=True)
    )
    size = len(classes)

    def points(*amounts):
        return tuple(
            tuple(amount * place for place in range(size)) if size > 2 else (amount,) for amount in amounts
        )

    dose = Question(0, (1.0,))
    tests = (
        Test(dose, points(0, 3)),
        Test(Question(2, groups=((0,), (1,)), missing=1, unlisted=1), points(2, 0), (Condition(dose, (1,)),)),
        Test(Question(1, (_NEW_YEAR - 1.0,)), points(0, 1)),
    )
    target = (
        Classes(name="state", labels=classes, frequencies=(1.0,) * size) if size > 1 else Number(name="state")
    )
    target = replace(target, ranks=(0, 1), intercepts=(2.0, 0.0)) if size == 2 else target
    card = Scorecard(
        inputs=names, columns=columns, target=target, start=points(0)[0], tests=tests
    ).with_codes()
    model, values = as_model(card, table(names=names)), card.encode(table(names=names))[0]
    return Model(
        model.scorer, replace(model.record, profiles=tuple(map(make_profile, columns, values, strict=True)))
    )


def validated(model):
    """The model, with made-up held-out figures of every kind that it can have."""
    size = len(getattr(model.scorer.target, "labels", [0]))
    figures = {"accuracy": 0.825, "error": 0.02, "balanced": 0.8, "auc": 0.9, "log_loss": 0.4, "cost": 0.3}
    figures = {"r2": 0.825, "mean_error": 2370.0} if size == 1 else figures | {"calibration": 0.02}
    both = {GRAPH: figures | {"tests": 3}, "logistic regression": figures | {"tests": 4264}}
    validation = Validation(
        (Trial("5-fold cross-validation", 300, both), Trial("the latest rows", 60, both)),
        confusion=((300,) * size,) * size if size > 1 else (),
        calibration=((0.1, 0.2, 0.5), (0.8, 0.7, 0.5)),
        stability={column.name: 0.4 for column in model.scorer.columns},
        warnings=("<b>dose</b> may be a leak.",),
    )
    if size == 2:
        validation = replace(
            validation, label=1, roc=((0, 0), (0.2, 0.8), (1, 1)), cutoffs=((0.5, 0.4, 0.77, 0.83),)
        )
    return Model(model.scorer, replace(model.record, validation=validation))
