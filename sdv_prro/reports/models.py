"""The downstream models, by name, and one way to train and query any of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn import base, ensemble, linear_model, naive_bayes, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sdv_prro.errors import InputError, nearest
from sdv_prro.estimators import seeded_copy
from sdv_prro.reports.features import Matrices

FAST = ('Logistic Regression', 'Decision Tree', 'Random Forest', 'Gaussian NB', 'XGBoost')
FAST_REGRESSORS = ('Linear Regression', 'Decision Tree', 'Random Forest', 'XGBoost')


class Prediction(NamedTuple):
    """Class probabilities [rows, classes] and the chosen classes; for a number, its estimates twice."""

    scores: np.ndarray
    choices: np.ndarray


def choose_models(models: Any, is_classifier: bool, seed: int) -> dict[str, Any]:
    """Unfitted models by name, from a preset, a name, an estimator, or a list or dict of those."""
    catalog = _catalog(is_classifier, seed)
    presets = {'all': tuple(catalog), 'fast': FAST if is_classifier else FAST_REGRESSORS}
    if isinstance(models, Mapping):
        wanted = list(models.items())
    else:
        models = 'all' if models is None else models
        listed = models if isinstance(models, list | tuple) else [models]
        expanded = [presets.get(model, [model]) if isinstance(model, str) else [model] for model in listed]
        wanted = [(None, model) for group in expanded for model in group]

    chosen: dict[str, Any] = {}
    for label, model in wanted:
        if isinstance(model, str):
            name = _catalog_name(model, catalog)
            chosen[str(label or name)] = catalog[name]
        else:
            _check_estimator(model, is_classifier)
            name = str(label or type(model).__name__)
            chosen[f'{name} {len(chosen) + 1}' if name in chosen else name] = seeded_copy(model, seed)
    if not chosen:
        raise InputError('models is empty.')
    return chosen


def fit_predict(model: Any, data: Matrices, class_count: int) -> Prediction:
    """Train a copy of the model. Training rows with a single answer give a model that repeats it."""
    present, recoded = np.unique(data.answers, return_inverse=True)
    if not class_count:
        estimates = np.full(len(data.validation), data.answers.mean())
        if len(present) > 1:
            spread = data.answers.std()
            estimates += spread * _output(model, data, (data.answers - estimates[0]) / spread, False)
        return Prediction(estimates, estimates)
    scores = np.zeros((len(data.validation), class_count))
    if len(present) > 1 and np.ptp(data.train, axis=0).any():
        scores[:, present] = _output(model, data, recoded, True)
    else:
        scores[:, present] = np.bincount(recoded) / len(recoded)
    return Prediction(scores, scores.argmax(axis=1))


def _output(model: Any, data: Matrices, answers: np.ndarray, is_classifier: bool) -> np.ndarray:
    if not hasattr(model, 'fit'):
        return model.fit_predict(data.train, answers, data.validation, data.fields, data.people)
    fitted = base.clone(model).fit(data.train, answers)
    if not is_classifier:
        return fitted.predict(data.validation)
    if hasattr(fitted, 'predict_proba'):
        return fitted.predict_proba(data.validation)
    if hasattr(fitted, 'decision_function'):
        margins = fitted.decision_function(data.validation).astype(float)
        return softmax(margins if margins.ndim > 1 else np.column_stack([0 * margins, margins]), axis=1)
    return np.eye(answers.max() + 1)[fitted.predict(data.validation)]


def _catalog_name(spelling: str, catalog: dict[str, Any]) -> str:
    for name in catalog:
        if name.casefold() == spelling.replace('_', ' ').casefold():
            return name
    raise InputError(
        f'There is no model {spelling!r} for this target.{nearest(spelling, catalog)} '
        f"Choose from 'all', 'fast', {', '.join(map(repr, catalog))}."
    )


def _check_estimator(model: Any, is_classifier: bool) -> None:
    kind, is_kind = ('classifier', base.is_classifier) if is_classifier else ('regressor', base.is_regressor)
    if not isinstance(model, base.BaseEstimator) or not is_kind(model):
        raise InputError(f'This target needs a model name or a scikit-learn {kind}, not {model!r}.')


def _catalog(is_classifier: bool, seed: int) -> dict[str, Any]:
    import xgboost

    from sdv_prro.reports.networks import NeuralModel

    # The trees of scikit-learn's GradientBoostingClassifier, grown on histograms for speed.
    boosting = {'max_depth': 3, 'l2_regularization': 1.0, 'early_stopping': False, 'random_state': seed}
    networks = {name: NeuralModel(name == 'DeepFM', is_classifier, seed) for name in ('DNN', 'DeepFM')}
    if not is_classifier:
        return {
            'Linear Regression': linear_model.Ridge(),
            'Decision Tree': tree.DecisionTreeRegressor(random_state=seed),
            'Random Forest': ensemble.RandomForestRegressor(max_features=1 / 3, random_state=seed),
            'Gradient Boosting': ensemble.HistGradientBoostingRegressor(**boosting),
            'XGBoost': xgboost.XGBRegressor(n_jobs=1, random_state=seed),
            **networks,
        }
    return {
        'Logistic Regression': linear_model.LogisticRegression(max_iter=1000),
        'Decision Tree': tree.DecisionTreeClassifier(random_state=seed),
        'Random Forest': ensemble.RandomForestClassifier(random_state=seed),
        'Gradient Boosting': ensemble.HistGradientBoostingClassifier(**boosting),
        'XGBoost': xgboost.XGBClassifier(n_jobs=1, random_state=seed),
        'Gaussian NB': naive_bayes.GaussianNB(),
        # These two read features as counts, which cannot be negative.
        'Complement NB': make_pipeline(MinMaxScaler(clip=True), naive_bayes.ComplementNB()),
        'Multinomial NB': make_pipeline(MinMaxScaler(clip=True), naive_bayes.MultinomialNB()),
        **networks,
    }
