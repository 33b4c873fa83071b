"""Run by the Python that has daal4py: reads arrays from one file, and writes its results to another."""

import sys

import daal4py
import numpy as np

X, centres, labels, bounds = np.load(sys.argv[1]).values()
precision = {"fptype": "float" if X.dtype == np.float32 else "double"}

covariance = daal4py.covariance(**precision).compute(X)
statistics = daal4py.low_order_moments(**precision).compute(X)
clustering = daal4py.kmeans(len(centres), maxIterations=0, assignFlag=True, **precision).compute(X, centres)
regression = daal4py.linear_regression_training(**precision).compute(X, labels[:, None]).model
rbf = daal4py.kernel_function_rbf(sigma=2.0, **precision)
machine = daal4py.svm_training(method="thunder", kernel=rbf, C=1.0, accuracyThreshold=1e-5, **precision)
machine = machine.compute(X, labels[:, None], bounds[:, None]).model

np.savez(
    sys.argv[2],
    means=covariance.mean[0],
    covariance=covariance.covariance * (len(X) - 1) / len(X),
    statistics=np.vstack(
        [statistics.mean, statistics.sumSquaresCentered, statistics.minimum, statistics.maximum]
    ),
    assignments=clustering.assignments[:, 0],
    betas=regression.Beta,
    fitted=daal4py.linear_regression_prediction(**precision).compute(X, regression).prediction,
    linear=daal4py.kernel_function_linear(**precision).compute(X, centres).values,
    rbf=daal4py.kernel_function_rbf(sigma=2.0, **precision).compute(X, centres).values,
    decisions=daal4py.svm_prediction(kernel=rbf, **precision).compute(X, machine).prediction[:, 0],
)
