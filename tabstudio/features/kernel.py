"""FeatureBoost without a model fit: bin a candidate, and cross-validate a histogram of gradients on it."""

import numba
import numpy as np

BINS = 32
FOLDS = 4
PRIOR = 8.0  # rows' worth of "no effect" in each bin
_compiled = numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc", "arcp"})


def quantile_bins(values: np.ndarray) -> np.ndarray:
    """Codes below BINS by rank, and BINS for blanks. The rows are shuffled, so the first ones are a fair sample."""
    sample = np.sort(values[:1024])
    # A value that fills many bins, such as 0, is cut down to one, which leaves the others to the rest.
    run = max(1, len(sample) // BINS)
    sample = np.append(sample[:-run][sample[:-run] != sample[run:]], sample[-run:])
    known = len(sample) - np.count_nonzero(np.isnan(sample))
    return _search(np.ascontiguousarray(values), sample[np.arange(BINS) * known // BINS])


# The compiled functions keep to plain loops, as array expressions take many seconds to compile on first use.
@_compiled
def _search(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    codes = np.empty(len(values), np.int32)
    for row in range(len(values)):
        value, code, step = values[row], 0, BINS // 2
        while step:
            code += step * (value > edges[code + step])
            step //= 2
        codes[row] = BINS if np.isnan(value) else code
    return codes


@_compiled
def histograms(codes: np.ndarray, size: int, folds: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Sums of `slopes` (rows, gradients then Hessians) for each fold and code."""
    sums = np.zeros((FOLDS, size, slopes.shape[1]))
    for row in range(len(codes)):
        fold, code = folds[row], codes[row]
        for k in range(slopes.shape[1]):
            sums[fold, code, k] += slopes[row, k]
    return sums


@_compiled
def held_out_gains(sums: np.ndarray, priors: np.ndarray, is_ordered: bool) -> np.ndarray:
    """For each output, the fall in held-out loss from one Newton step in each bin, at the best of three widths."""
    size, outputs = sums.shape[1], len(priors)
    best, g, h = np.zeros(outputs), np.zeros(FOLDS), np.zeros(FOLDS)
    for k in range(outputs):
        for width in (1, 2, 8):
            gain = 0.0
            for start in range(0, size, width):
                all_g = all_h = 0.0
                for fold in range(FOLDS):
                    g[fold] = h[fold] = 0.0
                    for code in range(start, min(start + width, size)):
                        g[fold] += sums[fold, code, k]
                        h[fold] += sums[fold, code, outputs + k]
                    all_g, all_h = all_g + g[fold], all_h + h[fold]
                for fold in range(FOLDS):
                    step = (all_g - g[fold]) / (all_h - h[fold] + priors[k])
                    gain += step * g[fold] - step * step * h[fold] / 2
            best[k] = gain if width == 1 else max(gain, best[k])
            if not is_ordered:
                break
    return best
