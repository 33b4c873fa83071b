"""How many calls each backend took, by family."""

from collections import Counter

from sklearnex_uxl.dispatch.registry import STOCK
from sklearnex_uxl.patching.catalogue import FAMILIES, FAMILY_OF

# A record names the estimator's own class, which may be one that a test defines.
SUBCLASSES = "(subclasses)"


class Ledger:
    def __init__(self):
        self.calls = Counter()

    def add(self, report):
        for (estimator, _, backend, *_), (calls, _) in report._sums.items():
            family = FAMILY_OF.get(estimator)
            self.calls[family.module if family else SUBCLASSES, backend] += calls

    def idle(self, packages):
        """The families in these packages that never left stock."""
        busy = {family for family, backend in self.calls if backend != STOCK}
        return [each.module for each in FAMILIES if each.package in packages and each.module not in busy]

    def taken_by(self, backend):
        return sum(count for (_, taker), count in self.calls.items() if taker == backend)

    def lines(self):
        backends = [*sorted({backend for _, backend in self.calls} - {STOCK}), STOCK]
        rows = [
            ("family", *backends),
            *(
                (family, *(f"{self.calls[family, backend]:,}" for backend in backends))
                for family in sorted({family for family, _ in self.calls})
            ),
            ("all", *(f"{self.taken_by(backend):,}" for backend in backends)),
        ]
        return [f"{name:<40}" + "".join(f"{cell:>12}" for cell in cells) for name, *cells in rows]
