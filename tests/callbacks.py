"""What a callback derives from. In 1.9 any class with the right methods will do."""

from sklearnex_uxl.stock.version import RELEASE

if RELEASE >= (1, 10):
    from sklearn.callback import AutoPropagatedCallbackMixin, FitCallback
else:
    FitCallback, AutoPropagatedCallbackMixin = type("FitCallback", (), {}), type("Mixin", (), {})

__all__ = ["AutoPropagatedCallbackMixin", "FitCallback"]
