"""A spline regression: one smooth curve for each number, and one term for each category."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse
from sklearn.preprocessing import SplineTransformer

from sdv_prro.backbones.basis import stands_alone
from sdv_prro.codecs.field import Field
from sdv_prro.state import saved_as
from sdv_prro.target.ensemble.problem import Problem

# These were tuned on the holdout rows of other splits of the benchmark tables.
KNOTS = 4
# Prior standard deviations of a coefficient. Cross-validation chooses one.
PRIOR_SCALES = (0.1, 0.3, 1.0)
MOST_ITERATIONS = 50


@saved_as('additive')
@dataclass
class Additive:
    """For each feature, `[tokens, outputs]` of what its tokens add to the score."""

    tables: list[np.ndarray]

    def scores(self, positions: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        """The sum over the features."""
        columns = zip(self.tables, positions.T)
        return np.sum([table.take(column.astype(np.intp), axis=0) for table, column in columns], axis=0)


def fit_additive(problem: Problem) -> tuple[Additive, np.ndarray]:
    """The model and its out-of-fold scores."""
    tokens = problem.positions.astype(np.intp)
    starts = np.cumsum([0, *(len(field.labels) for field in problem.fields)])
    pointers = np.arange(0, tokens.size + 1, tokens.shape[1])
    ones, columns = np.ones(tokens.size, np.float32), (tokens + starts[:-1]).ravel()
    one_hot = sparse.csr_array((ones, columns, pointers), (len(tokens), starts[-1]))
    shares = np.split(one_hot.sum(axis=0) / len(tokens), starts[1:-1])
    basis = sparse.block_diag([_terms(*pair) for pair in zip(problem.fields, shares)], 'csr', np.float32)

    scales = np.repeat(PRIOR_SCALES, len(problem.folds))
    masks = np.column_stack([problem.training_mask(fold) for fold in problem.folds] * len(PRIOR_SCALES))
    scores = one_hot @ _solve(problem, one_hot, basis, masks, scales)
    scores = scores.reshape(len(tokens), len(PRIOR_SCALES), len(problem.folds), -1)
    candidates = np.concatenate([scores[rows, :, fold] for fold, rows in enumerate(problem.folds)])
    best = np.argmin([problem.held_out_loss(candidate) for candidate in candidates.swapaxes(0, 1)])
    table = _solve(problem, one_hot, basis, np.ones((len(tokens), 1)), np.array([PRIOR_SCALES[best]]))
    return Additive(np.split(table, starts[1:-1])), candidates[:, best]


def _terms(field: Field, shares: np.ndarray) -> sparse.coo_array:
    """[tokens, terms]: cubic splines of the rank, the value itself, and indicators for some tokens."""
    smooth = np.zeros((len(shares), KNOTS + 2))
    if field.ordered > 2:
        smooth[: field.ordered] = 2 * SplineTransformer(KNOTS).fit_transform(
            np.arange(field.ordered)[:, None]
        )
    if field.edges is not None and field.ordered > 1:
        middles, weights = field.edges[:-1] / 2 + field.edges[1:] / 2, shares[: field.ordered] + 1e-9
        centred = middles - np.average(middles, weights=weights)
        standardised = centred / (np.sqrt(np.average(centred**2, weights=weights)) or 1)
        smooth = np.column_stack([smooth, np.pad(standardised.clip(-4, 4), (0, len(shares) - len(middles)))])
    smooth = 0.7 * (smooth - shares @ smooth)[:, smooth.any(axis=0)]
    alone = np.flatnonzero(stands_alone(field, shares))
    tokens, terms = np.nonzero(smooth)
    heights = np.append(smooth[tokens, terms], np.full(len(alone), 0.7 if field.ordered > 2 else 1.4))
    places = np.append(tokens, alone), np.append(terms, smooth.shape[1] + np.arange(len(alone)))
    return sparse.coo_array((heights, places), (len(shares), smooth.shape[1] + len(alone)))


def _solve(
    problem: Problem,
    one_hot: sparse.csr_array,
    basis: sparse.csr_array,
    masks: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Fit one ridge model for each column of `masks` in one L-BFGS run: `[tokens, models * outputs]`.

    One `LogisticRegression` or `Ridge` for each predicts as well, but adds 2 to 21% to a whole fit
    (`benchmarks.own_code`).
    """
    outputs = problem.outcomes.shape[1]
    outcomes = np.tile(problem.outcomes, len(scales))
    weights = np.repeat(masks * problem.weights[:, None], outputs, axis=1).astype(np.float32)
    baseline = np.tile(problem.baseline(), len(scales)).astype(np.float32)
    mean = problem.means(baseline)
    # The last term is a free intercept, spread over the features.
    basis = sparse.hstack([basis, np.full((basis.shape[0], 1), 1 / len(problem.fields), np.float32)], 'csr')
    penalty = np.tile(np.repeat(scales**-2.0, outputs), (basis.shape[1], 1))
    penalty[-1] = 1e-2
    # Scaling each coefficient by its curvature lets all the models converge together.
    one_hot_t, basis_t = one_hot.T, basis.T
    curvature = basis_t.power(2) @ (one_hot_t @ weights) * (mean * (1 - mean) if problem.has_classes else 1)
    curvature[-1] *= len(problem.fields)
    step_size = (curvature + penalty) ** -0.5

    def table(coefficients: np.ndarray) -> np.ndarray:
        return basis @ coefficients.astype(np.float32) + baseline / len(problem.fields)

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(step_size.shape) * step_size
        scores = one_hot @ table(coefficients)
        loss = (weights * problem.losses(scores, outcomes)).sum(dtype=float)
        errors = weights * (problem.means(scores) - outcomes)
        gradient = basis_t @ (one_hot_t @ errors) + penalty * coefficients
        return loss + (penalty * coefficients**2).sum() / 2, (gradient * step_size).ravel()

    options = {'maxiter': MOST_ITERATIONS, 'ftol': 3e-5, 'maxcor': 6}
    best = optimize.minimize(
        objective, np.zeros(step_size.size), jac=True, method='L-BFGS-B', options=options
    )
    return table(best.x.reshape(step_size.shape) * step_size)
