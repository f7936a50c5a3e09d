"""The findings of a report in plain words."""

from typing import Literal, NamedTuple

import pandas as pd

from sdv_prro.reports.experiment import Experiment
from sdv_prro.reports.results import APPENDANT, DOUBLED, REAL, REPLACEMENT, STRONG, Results

# A replacement that keeps this share of each deciding measure (of AUC, above chance) is close.
CLOSE = 0.95
GOOD_SHAPE_SCORE = 0.95

Tone = Literal['good', 'fair', 'bad']


class Finding(NamedTuple):
    """One statement and its evidence."""

    tone: Tone
    headline: str
    evidence: str

    def __str__(self) -> str:
        return f'{self.headline} {self.evidence}'


def utility_findings(experiment: Experiment, results: Results) -> list[Finding]:
    """What undermines the figures comes first, then the two answers, then the honest baseline."""
    task, findings = experiment.task, []
    if leaks := task.leaks(experiment.real):
        findings += [
            Finding(
                'bad',
                f'The column {name!r} gives the target away.',
                f'Alone it predicts {task.target!r} almost perfectly, so the figures below say little. '
                'If it is not known before the outcome, name it in exclude_features.',
            )
            for name in leaks
        ]
    if experiment.synthetic[task.target].nunique() == 1:
        evidence = 'No model can learn from that, and it is scored as chance.'
        findings.append(
            Finding('bad', f'The synthetic data has a single value of {task.target!r}.', evidence)
        )
    if not results.real_beats_chance():
        evidence = 'Their models are within noise of chance, so a comparison with them says little.'
        findings.append(Finding('fair', f'The real rows do not predict {task.target!r} either.', evidence))
    findings += [_replacement(results), _appendant(results), _strong_model(results)]
    if experiment.thinned:
        tables = ', '.join(f'{rows:,} {role} rows' for role, rows in experiment.thinned.items())
        evidence = f'They used {experiment.settings.max_rows:,} (max_rows) of the {tables}.'
        findings.append(Finding('fair', 'The models saw a sample.', evidence))
    return findings


def overlap_finding(overlap: float) -> Finding:
    """For unseen rows that are partly training rows."""
    evidence = f'About {overlap:.0%} of them are, beyond natural duplicates. That flatters the real data.'
    return Finding('bad', 'Some of the held-out rows are training rows.', evidence)


def shared_people_finding(share: float) -> Finding:
    """For rows that were set aside one by one, although people have several."""
    evidence = (
        f'{share:.1%} of them do. That flatters the real data, so the privacy checks leave them out. '
        'split_table keeps each person in one part.'
    )
    return Finding('bad', 'Some of the held-out rows belong to people in the training rows.', evidence)


def distribution_finding(scores: pd.DataFrame, real_rows: int, synthetic_rows: int) -> Finding:
    """Whether each column on its own is distributed like the real one."""
    mean, worst = scores['Score'].mean(), scores.loc[scores['Score'].idxmin()]
    evidence = f'Their mean shape score is {mean:.1%}; the lowest is {worst.Score:.1%}, for {worst.Column!r}.'
    # Two samples of one distribution fall short of 1 by about this much.
    noise = (1 / real_rows + 1 / synthetic_rows) ** 0.5
    if mean >= GOOD_SHAPE_SCORE - noise:
        return Finding('good', 'The columns are distributed like the real ones.', evidence)
    return Finding('fair', 'The columns are distributed unlike the real ones.', evidence)


def rule_finding(details: pd.DataFrame) -> Finding:
    """Whether the rules hold."""
    real, synthetic = ((details[f'{role} Violations'] > 0).sum() for role in ('Real', 'Synthetic'))
    evidence = f'The real rows break {real or "none"} of them.'
    if synthetic:
        return Finding('bad', f'The synthetic rows break rules ({synthetic} of {len(details)}).', evidence)
    return Finding('good', f'The synthetic rows keep every rule ({len(details)} checked).', evidence)


def _replacement(results: Results) -> Finding:
    directions, evidence = results.directions(REPLACEMENT), _changes(results, REPLACEMENT)
    others = results.summary(REPLACEMENT).set_index('Metric').loc[list(results.deciding[1:]), 'Change']
    is_close = results.score(REPLACEMENT) >= CLOSE and (others >= CLOSE - 1).all()
    if 1 in directions and -1 not in directions:
        return Finding('good', 'The synthetic rows train better models than the real rows.', evidence)
    if -1 not in directions and is_close:
        return Finding('good', 'The synthetic rows can replace the real rows, within noise.', evidence)
    if -1 not in directions:
        headline = 'It is unclear whether the synthetic rows can replace the real rows.'
        return Finding('fair', headline, evidence)
    if is_close:
        return Finding('fair', 'The synthetic rows can replace the real rows at a small loss.', evidence)
    return Finding('bad', 'The synthetic rows train worse models than the real rows.', evidence)


def _appendant(results: Results) -> Finding:
    directions, evidence = results.directions(APPENDANT), _changes(results, APPENDANT)
    if directions == {1, -1}:
        headline = 'Adding the synthetic rows helps by one measure and hurts by another.'
        return Finding('fair', headline, evidence)
    if -1 in directions:
        return Finding('bad', 'Adding the synthetic rows does not help: it makes the models worse.', evidence)
    if 1 not in directions:
        return Finding('fair', 'Adding the synthetic rows does not help beyond noise.', evidence)
    if DOUBLED in results.measures and 1 not in results.directions(APPENDANT, against=DOUBLED):
        headline = 'Adding the synthetic rows does not help more than repeating the real rows.'
        return Finding('fair', headline, evidence)
    return Finding('good', 'Adding the synthetic rows helps.', evidence)


def _strong_model(results: Results) -> Finding:
    """The best single model that saw synthetic rows is picked on the validation rows, which flatters it."""
    metric = results.deciding[0]
    best, model = max(
        (measures[metric][0], model)
        for training in (REPLACEMENT, APPENDANT)
        for model, measures in results.measures[training].items()
    )
    shown = [name for name in (*results.deciding, 'F1') if name in results.metrics]
    figures = ', '.join(f'{_in_sentence(name)} {results.mean(STRONG, name)[0]:.3f}' for name in shown)
    tuned = 'With a tuned threshold it' if 'F1' in shown else 'It'
    evidence = (
        f'{tuned} reaches {figures}. The best model with synthetic rows, {model}, has {metric} {best:.3f}.'
    )
    if results.mean(STRONG, metric)[0] >= best:
        return Finding('fair', 'A strong model on the real rows alone does at least as well.', evidence)
    return Finding('fair', 'For comparison: a strong model on the real rows alone.', evidence)


def _changes(results: Results, training: str) -> str:
    summary = results.summary(training).set_index('Metric')
    changes = [
        f'{_in_sentence(metric)} {row.Synthetic:.3f} against {row.Real:.3f} '
        f'({row.Difference:+.3f}, 95% interval {row["Difference Low"]:+.3f} to {row["Difference High"]:+.3f})'
        for metric, row in summary.loc[list(results.deciding)].iterrows()
    ]
    count = len(results.measures[REAL])
    models = f'Mean of {count} models' if count > 1 else 'One model'
    return f'{models}: {"; ".join(changes)}.'


def _in_sentence(metric: str) -> str:
    return metric if metric.isupper() else metric.lower()
