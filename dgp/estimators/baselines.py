"""Letting scikit-learn's own models take the raw tables that decision graphs take."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from dgp.data.columns import infer_column
from dgp.data.frames import as_frame, column_names
from dgp.data.training import MAX_CATEGORIES


class OneHot(TransformerMixin, BaseEstimator):
    """An indicator for each common category, and the training median for a missing number or date."""

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        self.columns_ = [infer_column(name, frame.iloc[:, i]) for i, name in enumerate(column_names(frame))]
        self.typical_: list[Any] = []
        for place, column in enumerate(self.columns_):
            values = pd.Series(column.encode(frame.iloc[:, place])).dropna()
            if column.kind == "category":
                self.typical_.append(np.sort(values.value_counts().index[:MAX_CATEGORIES]))
            else:
                self.typical_.append(values.median() if len(values) else 0.0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        frame, parts = as_frame(X), []
        for place, (column, typical) in enumerate(zip(self.columns_, self.typical_, strict=True)):
            values = column.encode(frame.iloc[:, place])[:, None]
            parts.append(
                values == typical
                if column.kind == "category"
                else np.where(np.isnan(values), typical, values)
            )
        return np.hstack(parts, dtype=float)
