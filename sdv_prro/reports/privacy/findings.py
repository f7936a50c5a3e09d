"""The audit in plain words."""

import pandas as pd

from sdv_prro.errors import listed
from sdv_prro.reports.overfitting import CLOSER, EXACT_COPIES
from sdv_prro.reports.privacy.audit import COPIES, DISCLOSURE, INFERENCE, MEMBERSHIP, OVERFITTING, Audit
from sdv_prro.reports.verdict import Finding


def privacy_findings(audit: Audit) -> list[Finding]:
    """If any check fails, only the failures: what else holds is no comfort beside a leak."""
    wording = {
        DISCLOSURE: _disclosure,
        COPIES: _copies,
        OVERFITTING: _overfitting,
        MEMBERSHIP: _membership,
        INFERENCE: _inference,
    }
    if not audit.passes:
        first, *others = (wording[name](audit.details[name]) for name in audit.failed)
        return [
            first._replace(evidence=f'{first.evidence} Do not share these rows, however useful.'),
            *others,
        ]
    if MEMBERSHIP in audit.details:
        return [wording[name](details) for name, details in audit.details.items()]
    evidence = 'That needs holdout rows of at least five people who have no training row.'
    untested = Finding('fair', 'Membership and attribute inference were not tested.', evidence)
    return [*(wording[name](audit.details[name]) for name in (DISCLOSURE, COPIES)), untested]


def _disclosure(details: pd.DataFrame) -> Finding:
    flagged = details[details['Flagged']]
    if flagged.empty:
        protected, released, chance = details[['Protected Values', 'Real Values Released', 'By Chance']].sum()
        evidence = (
            f'Of {protected:,.0f} identifying or rare values, {released:,.0f} appear in the synthetic rows, '
            f'where chance would give about {chance:,.0f}.'
        )
        return Finding('good', 'No column releases real values clearly beyond chance.', evidence)
    counts = listed(
        f'{row["Real Values Released"]:,} of {row["Protected Values"]:,} in {row["Column"]!r} '
        f'(chance: {row["By Chance"]:,.0f})'
        for row in flagged.to_dict('records')
    )
    headline = f'The synthetic rows release real values of {listed(map(repr, flagged["Column"]))}.'
    return Finding('bad', headline, f'Identifying or rare values that appear: {counts}.')


def _copies(details: pd.DataFrame) -> Finding:
    row = details.iloc[0]
    evidence = (
        f'{row.Synthetic:.1%} of the synthetic rows equal a row that fewer than five people have, where '
        f'chance would give {row.Expected:.1%}.'
    )
    if row.Flagged:
        return Finding('bad', 'The synthetic rows repeat distinctive real rows.', evidence)
    return Finding('good', 'Distinctive rows are not copied clearly beyond chance.', evidence)


def _overfitting(details: pd.DataFrame) -> Finding:
    rows = details.set_index('Metric')
    copies, closer = rows.loc[EXACT_COPIES], rows.loc[CLOSER]
    evidence = (
        f'{copies.Synthetic:.1%} of them equal a training row, as do {copies.Expected:.1%} of held-out real '
        f'rows; {closer.Synthetic:.1%} lie closer to a training row than to a held-out one, where '
        f'{closer.Expected:.1%} is ideal.'
    )
    if copies.Flagged:
        return Finding('bad', 'The synthetic rows copy training rows.', evidence)
    if closer.Flagged:
        return Finding('bad', 'The synthetic rows lie too close to the training rows.', evidence)
    return Finding('good', 'The synthetic rows show no sign of overfitting.', evidence)


def _membership(details: pd.DataFrame) -> Finding:
    """The worst attack is the one that comes nearest to its noise limit, or furthest past it."""
    clarity = (details['AUC'] - 0.5) / (details['Noise Limit'] - 0.5)
    worst = details.assign(clarity=clarity).dropna().sort_values(['Flagged', 'clarity']).iloc[-1]
    evidence = (
        f'The worst of {details["Attack"].nunique()} attacks has an AUC of {worst.AUC:.2f} on '
        f'{worst.Rows.lower()}, where 0.5 is a guess and noise reaches {worst["Noise Limit"]:.2f}.'
    )
    if worst.Flagged:
        return Finding('bad', 'An attacker can tell who was in the training rows.', evidence)
    if worst.clarity > 1:
        return Finding('fair', 'An attacker gets a weak hint of who was in the training rows.', evidence)
    return Finding('good', 'No attack tells who was in the training rows beyond noise.', evidence)


def _inference(details: pd.DataFrame) -> Finding:
    clarity = details['Difference'] / details['Noise Limit']
    worst = details.assign(clarity=clarity).sort_values(['Flagged', 'clarity']).iloc[-1]
    evidence = (
        f'At worst, {worst.Column!r} is guessed right for {worst["Training People"]:.0%} of training people '
        f'and {worst["Held-Out People"]:.0%} of held-out people.'
    )
    if worst.Flagged:
        names = listed(map(repr, details.query('Flagged')['Column']))
        return Finding('bad', f'Knowing a few columns of a training person reveals {names}.', evidence)
    if worst.clarity > 1:
        return Finding('fair', 'A few known columns reveal slightly more about training people.', evidence)
    return Finding(
        'good', 'A few known columns reveal no more about training people, beyond noise.', evidence
    )
