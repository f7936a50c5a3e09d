"""The target's part in a fit: who writes it, the label model, and the settings that steer that model."""

import warnings
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from sdv_prro.codecs.layout import Layout
from sdv_prro.codecs.steps import Step
from sdv_prro.errors import InputError
from sdv_prro.model.config import Config, needs_label_model
from sdv_prro.sampling.writer import Draft, Known, Writer
from sdv_prro.table.leaks import leaking_columns
from sdv_prro.table.rows import group_rows
from sdv_prro.table.spec import MAX_CLASSES
from sdv_prro.table.values import Values
from sdv_prro.target.ensemble.label_model import LabelModel, fit_label_model
from sdv_prro.target.labelling import HINT, Labelling, Steering, Target, positions
from sdv_prro.target.shares import all_shares
from sdv_prro.target.steering import Pool
from sdv_prro.target.utility import NUMERIC_TEMPERATURE, TEMPERATURES, SettingsSearch, with_less_scatter

MOST_HINTS = 10
STEPS_PER_BIN = 16
# The label model sees at most this many rows, shared evenly by the classes that have that many.
MOST_LABEL_ROWS = 200_000


def warn_of_leaks(real: Values, target: str, excluded: Collection[str]) -> None:
    """Name the features from which alone the target can be read."""
    if leaks := leaking_columns(real, target, [name for name in real.raw if name not in (target, *excluded)]):
        names = repr(leaks[0]) if len(leaks) == 1 else f'Each of {leaks!r}'
        warnings.warn(
            f'{names} alone gives the target {target!r} away. If it is an outcome, not known when the '
            f'prediction is made, pass `exclude_features={leaks!r}`.',
            stacklevel=2,
        )


def label_features(layout: Layout, target: str, is_target_last: bool, config: Config) -> list[str]:
    """The columns that the label model reads; none if the backbone writes the target."""
    is_optional = config.label_model == 'auto' and not needs_label_model(config)
    if config.label_model is None or (is_optional and not is_target_last):
        return []
    names = [step.name for step in layout.steps]
    earlier = names[: names.index(target)] if target in names else []
    parts = [part for date in layout.split_dates if date.name in earlier for part in date.parts]
    features = [name for name in earlier + parts if name not in map(str, config.exclude_features)]
    codec = layout.codecs[target]
    if not features:
        obstacle = 'no feature is written before the target'
    elif not layout.steps[len(earlier)].is_absolute:
        obstacle = 'a formula computes the target'
    elif codec.categories is not None and codec.count > MAX_CLASSES:
        obstacle = f'the target has more than {MAX_CLASSES} classes'
    elif codec.count < 2:
        obstacle = 'the target has too few rows to tell its values apart'
    else:
        return features
    if is_optional:
        return []
    raise InputError(f'label_model, label_temperature and majority_kept cannot apply: {obstacle}.')


def hint_steps(layout: Layout, target: str, config: Config) -> list[Step]:
    """The hidden first step, where the backbone is the compact one and the target has a few classes."""
    codec = layout.codecs[target]
    takes_hint = config.backbone == 'compact' and codec.categories is not None and codec.count <= MOST_HINTS
    return [Step(HINT, codec)] if takes_hint else []


def fit_labels(
    layout: Layout,
    rows: Values,
    weights: np.ndarray,
    people: np.ndarray,
    features: list[str],
    target: str,
    config: Config,
    deadline: float,
    rng: np.random.Generator,
) -> LabelModel:
    """Fit the label model on the rows that have a target."""
    chosen = np.flatnonzero(~np.isnan(rows.raw[target]))
    if len(chosen) > MOST_LABEL_ROWS:
        classes = group_rows([rows.raw[target][chosen] if target in rows.categories else 0 * chosen])[0]
        counts = np.bincount(classes)
        chosen = chosen[rng.random(len(chosen)) * counts[classes] < MOST_LABEL_ROWS / len(counts)]
    fields = [layout.codecs[name].field(name, name in rows.dates) for name in [*features, target]]
    matrix = positions([*features, target], layout.codecs, rows.take(chosen), {})
    # A tree's thresholds are cells of its training rows, and they are saved. Rounded, they are nobody's.
    matrix[:, :-1] = np.floor(matrix[:, :-1] * STEPS_PER_BIN) / STEPS_PER_BIN
    estimator = None if config.label_model == 'auto' else config.label_model
    model = fit_label_model(
        fields[:-1],
        matrix[:, :-1],
        fields[-1],
        matrix[:, -1],
        weights[chosen],
        rng,
        estimator,
        deadline,
        people[chosen],
    )
    held_out = model.cross_validation()
    held_out.rows = chosen[held_out.rows]
    return model


def steer(
    writer: Writer,
    name: str,
    label_model: LabelModel | None,
    features: list[str],
    rows: Values,
    weights: np.ndarray,
    config: Config,
    rng: np.random.Generator,
) -> Target:
    """The target, with the real class shares and label noise unless the config asks for others."""
    if (config.majority_kept or 1) < 1 and writer.layout.steps[0].name != HINT:
        raise InputError(
            'majority_kept needs the compact backbone and a last column with 10 classes at most.'
        )
    codec, labelled = writer.layout.codecs[name], ~np.isnan(rows.raw[name])
    step = Step(name, codec)
    real_shares = step.shares(step.encode(rows)[labelled], weights[labelled])
    for_utility = config.optimize_for == 'utility'
    if label_model is None:
        return _without_label_model(name, rows, real_shares, config)

    labelling = Labelling(label_model, features, Steering(np.zeros(codec.size)))
    hint_shares = (
        step.shares(step.encode(rows), weights) if writer.layout.steps[0].name == HINT else np.ones(1)
    )
    pool = _draw_pool(replace(writer, target=Target(name, labelling)), hint_shares, rng)
    labelling = replace(labelling, steering=pool.real_steering(real_shares, label_model.cross_validation()))
    temperature, is_steered = labelling.steering.temperature, for_utility or needs_label_model(config)
    if codec.categories is None:
        if is_steered:
            temperature = config.label_temperature or NUMERIC_TEMPERATURE
            labelling = with_less_scatter(labelling, codec, temperature, rng)
        return Target(name, labelling, None, temperature)

    classes = list(codec.categories)
    real = dict(zip(classes, real_shares.tolist()))
    wanted = all_shares(config.class_shares, real, name) if config.class_shares else None
    if not is_steered:
        return Target(name, labelling, wanted or real, temperature, needs_counting=wanted is not None)
    real_shares = real_shares[: codec.count]
    positive = real_shares.argmin() if config.positive_class is None else classes.index(config.positive_class)
    search = SettingsSearch(
        labelling, pool, writer.layout.codecs, rows, name, real_shares, int(positive), rng
    )
    # Utility mode searches whatever the config leaves open. The default mode keeps it as it really is.
    shares = wanted or (None if for_utility else real)
    temperatures = TEMPERATURES if for_utility else [temperature]
    kept = search.majority_choices() if for_utility and config.pruning == 'auto' else [1.0]
    best = search.best(
        None if shares is None else np.array(list(shares.values())),
        [config.label_temperature] if config.label_temperature else temperatures,
        [config.majority_kept] if config.majority_kept else kept,
    )
    labelling, reached = replace(labelling, steering=best.steering), dict(zip(classes, best.shares.tolist()))
    return Target(name, labelling, reached, best.temperature, best.majority_kept)


def _without_label_model(name: str, rows: Values, real_shares: np.ndarray, config: Config) -> Target:
    if name not in rows.categories:
        return Target(name, None)
    real = dict(zip(rows.categories[name], real_shares.tolist()))
    if config.class_shares:
        return Target(name, None, all_shares(config.class_shares, real, name), needs_counting=True)
    if config.optimize_for == 'utility':
        # With no out-of-fold scores to go by, utility mode goes half the way to equal classes.
        total = sum(share**0.5 for share in real.values())
        return Target(name, None, {label: x**0.5 / total for label, x in real.items()}, needs_counting=True)
    return Target(name, None, real)


def _draw_pool(writer: Writer, hint_shares: np.ndarray, rng: np.random.Generator) -> Pool:
    def favour_rare_hints(step: Step, known: Known) -> np.ndarray | None:
        return (1 + 1 / (len(hint_shares) * hint_shares.clip(1e-9)))[None] if step.name == HINT else None

    backbone = writer.backbone
    rows = min(backbone.probe_rows, max(backbone.cursor_rows, 256))
    batches = [
        writer.draft(min(rows, backbone.cursor_rows), rng, guide=favour_rare_hints)
        for _ in range(0, rows, backbone.cursor_rows)
    ]
    draft, labels = Draft.joined(batches), [batch.label for batch in batches if batch.label]
    logits = np.concatenate([logits for logits, _ in labels])
    masks = np.concatenate([np.broadcast_to(1.0 if mask is None else mask, x.shape) for x, mask in labels])
    hints = draft.tokens.get(HINT, np.zeros(len(logits), np.intp))
    return Pool(draft.values, np.isfinite(draft.log_weight), logits, masks, hints, hint_shares)
