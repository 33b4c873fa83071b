from sklearn.manifold import TSNE

from tests.table.entry import Entry

# The descent is chaotic: tests/estimators/test_tsne.py compares its first steps, and where it ends.
ENTRIES = [
    Entry(
        TSNE(perplexity=5, max_iter=250, angle=1, min_grad_norm=1e9, random_state=0),
        differs={"native": ("embedding_", "kl_divergence_")},
        refuses=("lists",),
    )
]
