"""FeatureBoost without a model fit: bin a candidate, and cross-validate a histogram of gradients on it."""

import numba
import numpy as np

BINS = 32
FOLDS = 4
PRIOR = 8.0  # rows' worth of "no effect" in each bin
ROWS_FOR_EDGES = 1024
_compiled = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"})


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Codes below BINS by rank, and BINS for blanks. The rows are shuffled, so the first ones are a fair sample."""
    sample = np.sort(values[:ROWS_FOR_EDGES])
    # A value that fills many bins, such as 0, is cut down to one, which leaves the others to the rest.
    bin_size = max(1, len(sample) // BINS)
    differs_a_bin_later = sample[:-bin_size] != sample[bin_size:]
    sample = np.append(sample[:-bin_size][differs_a_bin_later], sample[-bin_size:])
    known_count = len(sample) - np.count_nonzero(np.isnan(sample))
    edges = sample[np.arange(BINS) * known_count // BINS]
    return _binary_search(np.ascontiguousarray(values), edges)


# The compiled functions keep to plain loops, as array expressions take many seconds to compile on first use.
@_compiled
def _binary_search(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    codes = np.empty(len(values), np.int32)
    for row in range(len(values)):
        value = values[row]
        code = 0
        step = BINS // 2
        while step:
            code += step * (value > edges[code + step])  # a branch here would be mispredicted half of the time
            step //= 2
        codes[row] = BINS if np.isnan(value) else code
    return codes


@_compiled
def histograms(codes: np.ndarray, size: int, folds: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
    """Sums of `derivatives` (rows, gradients then Hessians) for each fold and code."""
    sums = np.zeros((FOLDS, size, derivatives.shape[1]))
    for row in range(len(codes)):
        fold = folds[row]
        code = codes[row]
        for column in range(derivatives.shape[1]):
            sums[fold, code, column] += derivatives[row, column]
    return sums


@_compiled
def held_out_gains(sums: np.ndarray, priors: np.ndarray, is_ordered: bool) -> np.ndarray:
    """For each output, the fall in held-out loss from one Newton step in each bin, at the best of three widths."""
    size = sums.shape[1]
    outputs = len(priors)
    best = np.zeros(outputs)
    gradients = np.zeros(FOLDS)  # of the bin at hand
    hessians = np.zeros(FOLDS)
    for output in range(outputs):
        for width in (1, 2, 8):
            gain = 0.0
            for start in range(0, size, width):
                total_gradient = total_hessian = 0.0
                for fold in range(FOLDS):
                    gradients[fold] = hessians[fold] = 0.0
                    for code in range(start, min(start + width, size)):
                        gradients[fold] += sums[fold, code, output]
                        hessians[fold] += sums[fold, code, outputs + output]
                    total_gradient += gradients[fold]
                    total_hessian += hessians[fold]
                for fold in range(FOLDS):
                    step = (total_gradient - gradients[fold]) / (total_hessian - hessians[fold] + priors[output])
                    gain += step * gradients[fold] - step * step * hessians[fold] / 2
            best[output] = gain if width == 1 else max(gain, best[output])
            if not is_ordered:  # neighbouring labels have nothing in common
                break
    return best
