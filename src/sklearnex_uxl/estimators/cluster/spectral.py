"""SpectralClustering. Stock's method runs, with its embedding replaced."""

from __future__ import annotations

from sklearn.cluster import SpectralClustering

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import spectral

OVERRIDES = (
    Override(
        SpectralClustering,
        "fit",
        spectral.check_fit,
        seams=spectral.SEAMS,
        entry_methods=("fit_predict",),
        accepts=MATRICES,
    ),
)
