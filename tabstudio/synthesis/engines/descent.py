"""Gradient descent for a mixture network, compiled: in numpy, such small steps mostly wait for the interpreter.

An array has a column for each row of the batch. The loops are plain ones, as array expressions are slow to compile.
"""

import numba
import numpy as np

from tabstudio.synthesis.engines.curves import FAR, LOG_SCALES, TINY

MAX_GRADIENT = 4  # of one row, as a multiple of the batch's mean
Layers = tuple[np.ndarray, ...]  # something of each of the three
single = np.float32  # a constant of 64 bits would widen a whole loop
ONE, HALF = single(1), single(0.5)
_compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_inner = numba.njit(fastmath=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]


@_compiled
def descend(
    layers: Layers,
    moments: Layers,
    decays: Layers,
    white: np.ndarray,
    edges: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    steps_before: int,
) -> None:
    """A step of AdamW for each batch of row numbers, in place. `decays` has one for each column of each layer."""
    for step in range(len(batches)):
        gradients = _gradients(layers, _columns(white, batches[step]), _columns(edges, batches[step]))
        memory = single(max(0.02, 1 / (steps_before + step + 1)))
        for layer in range(len(layers)):
            _adamw(layers[layer], gradients[layer], moments[layer], decays[layer], rates[step], memory)


@_inner
def _columns(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """These rows of the matrix, as columns."""
    columns = np.empty((matrix.shape[1], len(rows)), single)
    for place in range(len(rows)):
        for part in range(len(columns)):
            columns[part, place] = matrix[rows[place], part]
    return columns


@_inner
def _gradients(layers: Layers, white: np.ndarray, edges: np.ndarray) -> Layers:
    first, second, last = layers
    first_slopes = first @ white
    into_second = _activated(first_slopes, white[-1:])
    second_slopes = second @ into_second
    into_last = _activated(second_slopes, white)
    at_last = _output_gradients(last @ into_last, edges[0], edges[1])
    _normalise(at_last)
    at_second = _back(last, at_last, second_slopes)
    at_first = _back(second, at_second, first_slopes)
    return at_first @ white.T, at_second @ into_second.T, at_last @ into_last.T


@_inner
def _activated(sums: np.ndarray, passed_on: np.ndarray) -> np.ndarray:
    """The activations, with `passed_on` below them. `sums` is turned into their slopes."""
    units, rows = sums.shape
    outputs = np.empty((units + len(passed_on), rows), single)
    for unit in range(units):
        for row in range(rows):
            total = sums[unit, row]
            inverse = ONE / np.sqrt(ONE + total * total)
            gate = HALF + HALF * total * inverse
            outputs[unit, row] = total * gate
            sums[unit, row] = gate + HALF * total * inverse * inverse * inverse
    for part in range(len(passed_on)):
        for row in range(rows):
            outputs[units + part, row] = passed_on[part, row]
    return outputs


@_inner
def _output_gradients(outputs: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Of each row's `Curves.loss`, by the logits, the locations and the log scales."""
    count, rows = len(outputs) // 3, len(lows)
    gradients, weights = np.empty((3 * count, rows), single), np.empty((count, rows), single)
    for curve in range(count):
        weight = weights[curve]
        logits, locations, log_scales = outputs[curve], outputs[count + curve], outputs[2 * count + curve]
        mass, by_location, by_log_scale = gradients[curve], gradients[count + curve], gradients[2 * count + curve]
        for row in range(rows):
            weight[row] = _exp(_within(logits[row], single(-FAR), single(FAR)))
        for row in range(rows):
            steepness = _exp(-_within(log_scales[row], single(LOG_SCALES[0]), single(LOG_SCALES[1])))
            low = _within((lows[row] - locations[row]) * steepness, single(-FAR), single(FAR))
            high = _within((highs[row] - locations[row]) * steepness, single(-FAR), single(FAR))
            odds_low, odds_high = _exp(low), _exp(high)
            below_low, above_high = odds_low / (ONE + odds_low), ONE / (ONE + odds_high)
            width = max(high - low, single(1e-6))
            # 1 - exp(-width), of which a narrow bin would leave no digits
            inside = width * (ONE - HALF * width) if width < single(0.02) else ONE - odds_low / odds_high
            mass[row] = weight[row] * (odds_high * above_high * inside / (ONE + odds_low) + single(TINY))
            by_location[row] = (above_high - below_low) * steepness
            by_log_scale[row] = high * above_high - low * below_low + width * (ONE - inside) / inside

    total_weights, total_masses = _sizes(weights), _sizes(gradients[:count])
    for curve in range(count):
        for row in range(rows):
            blame = gradients[curve, row] / total_masses[row]
            gradients[curve, row] = weights[curve, row] / total_weights[row] - blame
            gradients[count + curve, row] *= blame
            gradients[2 * count + curve, row] *= blame
    return gradients


@_inner
def _normalise(gradients: np.ndarray) -> None:
    """Give a row that is far off a limited say, and every batch the same: one that is all far off can wreck a fit."""
    sizes, limit = _sizes(gradients), single(1e-9)
    for size in sizes:
        limit += size * single(MAX_GRADIENT / len(sizes))
    for output in range(len(gradients)):
        for row in range(len(sizes)):
            gradients[output, row] /= max(limit, sizes[row])


@_inner
def _back(layer: np.ndarray, gradients: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """From the gradients by a layer's sums to those by the sums of the hidden layer before it."""
    by_inputs = layer.T @ gradients
    for unit in range(len(slopes)):
        for row in range(slopes.shape[1]):
            slopes[unit, row] *= by_inputs[unit, row]
    return slopes


@_inner
def _adamw(
    layer: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    decays: np.ndarray,
    rate: np.float32,
    memory: np.float32,
) -> None:
    for unit in range(len(layer)):
        weights, slopes, means, squares = layer[unit], gradient[unit], moments[0, unit], moments[1, unit]
        for source in range(len(decays)):
            mean = means[source] + single(0.1) * (slopes[source] - means[source])
            square = squares[source] + memory * (slopes[source] * slopes[source] - squares[source])
            means[source], squares[source] = mean, square
            decayed = weights[source] / (ONE + rate * decays[source])
            weights[source] = decayed - rate * mean / (np.sqrt(square) + single(1e-4))


@_inner
def _sizes(matrix: np.ndarray) -> np.ndarray:
    """The sum of the absolute values in each column."""
    sizes = np.zeros(matrix.shape[1], single)
    for part in range(len(matrix)):
        for row in range(len(sizes)):
            sizes[row] += abs(matrix[part, row])
    return sizes


@_inner
def _exp(number: np.float32) -> np.float32:
    """To five digits, between -FAR and FAR. The library's cannot take several numbers at once."""
    part, power = number * single(1 / 64), ONE
    for term in range(6, 0, -1):
        power = ONE + part * power * single(1 / term)
    for _ in range(6):
        power *= power
    return power


@_inner
def _within(number: np.float32, low: np.float32, high: np.float32) -> np.float32:
    return min(max(number, low), high)
