"""A scorecard is fitted on one BLAS thread, and the user's setting comes back."""

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

import dgp
from dgp.data.losses import Multinomial
from dgp.data.threads import one_blas_thread
from experiments.made_up import table_of_size

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.info(), reason="this BLAS has no setting for threads")


def n_threads():
    return max(library["num_threads"] for library in BLAS.info())


def test_every_hessian_of_a_fit_and_a_refit_is_on_one_thread(monkeypatch):
    seen, hessian = set(), Multinomial.hessian
    monkeypatch.setattr(Multinomial, "hessian", lambda *given: (seen.add(n_threads()), hessian(*given))[1])
    frame, labels = table_of_size(300, 5, 3)
    with threadpool_limits(2):
        fitted = dgp.CompactGraphClassifier(3, teacher="linear", random_state=0).fit(frame, labels)
        assert len(fitted.front_) > 1
        fitted.model_.refit(frame[::2], np.asarray(labels)[::2])
        assert (seen, n_threads()) == ({1}, 2)


def test_fits_that_overlap_leave_the_setting_as_it_was():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert n_threads() == 1
        second.__exit__(None, None, None)
        assert n_threads() == 2
