"""Histogram boosting, with the bins, the predictions and their derivatives kept on the device."""

from __future__ import annotations

import math
import platform

import numpy as np

from sklearnex_uxl.backends.cuda.growing import Grower, Table
from sklearnex_uxl.backends.cuda.launching import GPU, WARP, on_gpu
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl.operations.histograms import (
    LOSSES,
    Features,
    Objective,
    RootSums,
    Rules,
    Tree,
    threshold_table,
)

_THREADS, _LOSS_BLOCKS = 256, 512


@on_gpu
def to_bins(gpu: GPU, X: Array, thresholds: list[Array], missing_bin: int, out: Array | None) -> Array:
    if out is not None:
        raise Declined("the bins are wanted on the host")
    bins, table = gpu.empty(X.shape[::-1], np.uint8), gpu.put(threshold_table(thresholds))
    kernel = gpu.function("boosting_rows.to_bins")
    gpu.launch(kernel, math.ceil(len(X) / WARP), _THREADS, gpu.matrix(X), table, missing_bin, bins)
    return DeviceArray(bins.T, gpu.space.device, is_result=True)


@on_gpu
def sorted_columns(gpu: GPU, X: Array, rows: Array) -> Array:
    sample = gpu.xp.take(gpu.matrix(X).values, gpu.put(rows, np.int64), axis=0)
    return gpu.get(gpu.xp.sort(gpu.xp.reshape(gpu.xp.reshape(sample.T, (-1,)), sample.shape[::-1]), axis=1))


class Booster:
    def __init__(
        self,
        gpu: GPU,
        binned: Array,
        order: Array | None,
        features: Features,
        rules: Rules,
        objective: Objective,
    ) -> None:
        if features.is_categorical.any() and platform.libc_ver()[0] != "glibc":
            raise Declined("the kernel orders equal categories as glibc's sort does")
        (rows, width), self._objective = binned.shape, objective
        training, outputs = objective.training_rows, len(objective.baseline)
        described = [features.bins, np.zeros(width), features.is_categorical, features.monotonic]
        described = gpu.put(np.transpose(described), np.int64)
        table = Table(
            gpu.empty(binned.size, np.uint8), described, rows, training, width, features.missing_bin
        )
        given = binned.array if isinstance(binned, DeviceArray) else gpu.put(binned.T)
        take_rows = gpu.function("boosting_rows.take_rows")
        gpu.for_each(take_rows, binned.size, table, given, gpu.put(order, np.int64), table.bins, described)
        self._grower = Grower(gpu, table, features, rules)
        self._predictions = gpu.zeros((outputs, rows), np.float64) + gpu.put(objective.baseline[:, None])
        self._derivatives = gpu.empty((outputs, 2 * training), np.float32)
        targets = (
            *(gpu.put(objective.y, np.float64), gpu.put(objective.weights, np.float64), self._predictions),
            *(rows, training, outputs, LOSSES.index(objective.loss.name)),
        )
        self._targets = gpu.packed(targets)

    def _derive(self, gpu: GPU) -> None:
        objective, outputs = self._objective, len(self._objective.baseline)
        doubts = gpu.zeros(1 + objective.training_rows, np.int32)
        derive = gpu.function("boosting_rows.derive")
        gpu.for_each(derive, objective.training_rows, self._targets, self._derivatives, doubts)
        if objective.loss.name == "squared_error" or not (count := int(gpu.get(doubts[:1])[0])):
            return
        predictions = gpu.empty((count, outputs), np.float64)
        gpu.for_each(
            gpu.function("boosting_rows.read_rows"), count * outputs, self._targets, doubts, predictions
        )
        settled = np.stack(objective.derive(gpu.get(doubts[1 : 1 + count]), gpu.get(predictions)), axis=-1)
        write = gpu.function("boosting_rows.write_rows")
        gpu.for_each(write, count * outputs, self._targets, doubts, gpu.put(settled), self._derivatives)

    def _add_trees(self, gpu: GPU, root_sums: RootSums, shrinkage: float) -> None:
        self._derive(gpu)
        for k in range(len(self._objective.baseline)):
            self._grower.grow(gpu, self._derivatives[k, :], root_sums, shrinkage, self._predictions[k, :])

    def _losses(self, gpu: GPU) -> Array:
        blocks = min(_LOSS_BLOCKS, math.ceil(len(self._objective.y) / _THREADS))
        sums = gpu.empty((2, blocks), np.float64)
        gpu.launch(gpu.function("boosting_rows.add_losses"), blocks, _THREADS, self._targets, sums)
        return gpu.get(sums).sum(axis=1)

    def add_trees(self, root_sums: RootSums, shrinkage: float) -> None:
        on_gpu(self._add_trees, may_repeat=False)(root_sums, shrinkage)

    def trees(self) -> list[Tree]:
        return self._grower.trees()

    def losses(self) -> Array:
        return on_gpu(self._losses)()


def _can_run(task: Task) -> str | None:
    return task.traits["needs_host"]() if "needs_host" in task.traits else None


KERNELS = {
    "sorted_columns": Kernel(sorted_columns),
    "to_bins": Kernel(to_bins, _can_run),
    "booster": Kernel(on_gpu(Booster)),
}
