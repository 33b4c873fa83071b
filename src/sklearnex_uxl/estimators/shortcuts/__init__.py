"""The repeated work of small calls that has one answer. Anything unusual is left to stock's own code."""

from sklearnex_uxl.estimators.shortcuts import arrays, parameters, seeds

SHORTCUTS = (*arrays.SHORTCUTS, *parameters.SHORTCUTS, *seeds.SHORTCUTS)
