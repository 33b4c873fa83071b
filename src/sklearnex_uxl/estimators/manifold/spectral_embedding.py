"""SpectralEmbedding. Stock's method runs, with its embedding replaced."""

from __future__ import annotations

from sklearn.manifold import SpectralEmbedding

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import spectral

OVERRIDES = (
    Override(
        SpectralEmbedding,
        "fit",
        spectral.check_fit,
        seams=spectral.SEAMS,
        entry_methods=("fit_transform",),
        accepts=MATRICES,
    ),
)
