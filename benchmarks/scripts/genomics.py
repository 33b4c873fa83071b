"""Tell tumour subtypes apart by gene expression: few samples, many genes. The read counts are simulated."""

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_classif
from sklearn.linear_model import ElasticNetCV, LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

random = np.random.default_rng(0)
samples, genes, pathways = 600, 8000, 30
subtype = random.choice(4, samples, p=[0.45, 0.3, 0.15, 0.1])
activity = random.normal(size=(samples, pathways)) + 0.6 * random.normal(size=(4, pathways))[subtype]
loadings = random.normal(size=(pathways, genes)) * (random.random((pathways, genes)) < 0.03)
counts = random.poisson(np.exp(random.normal(0.5, 2, genes) + 0.4 * activity @ loadings))
expression = pd.DataFrame(np.log1p(1e5 * counts / counts.sum(axis=1, keepdims=True))).add_prefix("gene")
response = activity[:, :3].sum(axis=1) + random.normal(size=samples)

X = VarianceThreshold(0.05).set_output(transform="pandas").fit_transform(expression)
components = PCA(30, random_state=0).fit_transform(StandardScaler().fit_transform(X))
clusters = AgglomerativeClustering(4).fit_predict(components)
print(f"{X.shape[1]} genes, clusters ARI {adjusted_rand_score(subtype, clusters):.4f}")

folds = StratifiedKFold(5, shuffle=True, random_state=0)
for name, steps in {
    "logistic": [StandardScaler(), SelectKBest(f_classif, k=500), LogisticRegression(C=0.1, max_iter=1000)],
    "linear SVM": [StandardScaler(), SVC(kernel="linear")],
    "forest": [RandomForestClassifier(100, class_weight="balanced", random_state=0)],
}.items():
    scores = cross_val_score(make_pipeline(*steps), X, subtype, cv=folds, scoring="balanced_accuracy")
    print(f"{name} balanced accuracy {scores.mean():.4f}")

scaled = StandardScaler().fit_transform(X)
signature = RFE(SVC(kernel="linear"), n_features_to_select=50, step=0.1).fit(scaled, subtype == 0)
print("signature starts with", list(X.columns[signature.support_][:3]))
net = ElasticNetCV(l1_ratio=0.9, alphas=30, eps=0.05, cv=3).fit(scaled, response)
print(f"elastic net keeps {np.count_nonzero(net.coef_)} genes, R2 {net.score(scaled, response):.4f}")
print(f"PLS R2 {cross_val_score(PLSRegression(5), X, response).mean():.4f}")
