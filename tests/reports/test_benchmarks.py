"""The benchmarks' summaries, on results whose answers are known."""

import pytest

from benchmarks import ablations, paper


def test_the_paper_summary_pools_splits_first_and_then_tables():
    def result(table, real, synthetic):
        figures = [
            ['large', training, metric, real, synthetic, synthetic - real - 0.01, synthetic - real + 0.01]
            for training in ('Replacement', 'Appendant')
            for metric in paper.METRICS
        ]
        return {'table': table, 'figures': figures}

    figures = paper.pooled([result('b', 0.2, 0.4), result('b', 0.8, 0.8), result('a', 0.5, 0.45)])
    auc = figures.loc['large', 'Replacement', 'AUC']
    assert auc['Change'].to_dict() == pytest.approx({'a': -0.1, 'b': 0.2})
    assert auc['Margin']['a'] == pytest.approx(0.02)
    required = paper.required_figures(figures, {'paper': ['a', 'b'], 'imbalanced': ['a']})
    assert list(required['Measured']) == ['+5.0%'] * 4 + ['-10.0%'] * 4 + ['-10.0% ± 2.0%']
    assert list(required['Met']) == ['yes'] * 4 + ['no'] * 5


def test_ablations_compare_only_splits_that_every_variant_finished():
    def result(table, seed, variant, synthetic):
        scores = {'real': 0.5, 'synthetic': synthetic}
        figures = {role: dict.fromkeys(ablations.METRICS, score) for role, score in scores.items()}
        return {'table': table, 'seed': seed, 'variant': variant, 'fit_s': 1} | figures

    summary = ablations.summarize(
        [
            result('b', 0, 'no_label_model', 0.4),
            result('b', 0, 'default', 0.5),
            result('a', 0, 'no_label_model', 0.45),
            result('a', 0, 'default', 0.6),
            result('a', 1, 'default', 0.1),
        ]
    )
    assert '| default | -25.0 ± 5.0 |' in summary
    assert '| variant | b | a |' in summary
    assert '| no_label_model | -20.0% | -10.0% |' in summary
    assert '| default | +0.0% | +20.0% |' in summary
