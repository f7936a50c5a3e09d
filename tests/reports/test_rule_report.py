"""Violations and contingency tables."""

import pandas as pd
import pytest

from sdv_prro import IfThen, RuleReport
from sdv_prro.errors import InputError, RuleError
from tests.reports.helpers import describe, rule

NO_YOUNG_PRO = rule('IfThen', when={'plan': 'pro'}, then={'age': {'>': 33}})


def check(real, synthetic, *constraints):
    report = RuleReport()
    report.generate(real, synthetic, describe(real), list(constraints), verbose=False)
    return report


def forbidden_cells(figure):
    return set(zip(figure.data[1].y, figure.data[1].x))


def test_violations_are_counted_in_both_tables(real, synthetic):
    real = real.query("plan != 'pro' or age > 33")
    report = check(real, synthetic, IfThen(when={'plan': 'pro'}, then={'age': {'>': 33}}))
    broken = len(synthetic.query("plan == 'pro' and age <= 33"))
    [row] = report.get_details().to_dict('records')
    assert (row['Real Violations'], row['Synthetic Violations']) == (0, broken)
    assert report.get_score() == pytest.approx(1 - broken / 400)
    assert (
        report.get_verdict() == 'The synthetic rows break rules (1 of 1). The real rows break none of them.'
    )


def test_a_threshold_is_a_border_of_the_heatmap(real, synthetic):
    figure = check(real, synthetic, NO_YOUNG_PRO).get_visualization()
    assert forbidden_cells(figure) == {('pro', '&lt; 25'), ('pro', '25 to &lt;30'), ('pro', '30 to 33')}
    for table, heatmap, marks in ((real, *figure.data[:2]), (synthetic, *figure.data[2:])):
        assert heatmap.text.sum() == len(table)
        assert sum(map(int, marks.text)) == len(table.query("plan == 'pro' and age <= 33"))


def test_a_mapping_is_learned_from_the_real_rows_only():
    real = pd.DataFrame({'name': ['a', 'b'] * 10, 'code': [1, 2] * 10})
    synthetic = pd.DataFrame({'name': ['b', 'b', 'a', 'new'], 'code': [1, 1, 1, 2]})
    report = check(real, synthetic, rule('OneToOne', column_names=['name', 'code']))
    assert report.get_details()['Synthetic Violations'][0] == 3
    figure = report.get_visualization(rule=0)
    assert forbidden_cells(figure) == {('a', '2'), ('b', '1'), ('(other)', '1'), ('(other)', '2')}
    assert figure.data[2].text.tolist() == [[1, 0], [2, 0], [0, 1]]


def test_a_rule_on_more_columns_is_tabled_by_its_two_halves(real, synthetic):
    wide = rule('IfThen', when={'plan': 'pro', 'churn': 'yes'}, then={'age': {'>': 33}}, both_ways=True)
    report = check(real, synthetic, wide)
    figure = report.get_visualization()
    assert forbidden_cells(figure) == {('met', 'not met'), ('not met', 'met')}
    assert sum(map(int, figure.data[3].text)) == report.get_details()['Synthetic Violations'][0]


def test_formulas_split_dates_and_sdv_rules_are_scored(tmp_path):
    real = pd.DataFrame({'y': 2024, 'm': [1, 2, 3] * 4, 'd': range(10, 22), 'total': range(20, 44, 2)})
    synthetic = pd.DataFrame({'y': 2024, 'm': [2, 2, 1, 3], 'd': [30, 31, 5, 1], 'total': [60, 62, 11, 2]})
    report = check(
        real,
        synthetic,
        rule('Formula', column_name='total', expression='2 * d'),
        rule('DateParts', year='y', month='m', day='d', name='day'),
        rule('IfThen', when={'m': 1}, then={'day': {'>=': '2024-01-08'}}),
        rule('Inequality', low_column_name='m', high_column_name='d'),
    )
    assert list(report.get_details()['Real Violations']) == [0, 0, 0, 0]
    assert list(report.get_details()['Synthetic Violations']) == [1, 2, 1, 1]
    with pytest.raises(InputError, match='no contingency table'):
        report.get_visualization(rule=0)
    report.save_html(tmp_path / 'rules.html')
    assert 'total = 2 * d' in (tmp_path / 'rules.html').read_text(encoding='utf-8')


def test_rules_come_from_the_metadata_and_survive_saving(real, synthetic, tmp_path):
    report = RuleReport()
    report.generate(real, synthetic, describe(real) | {'constraints': [NO_YOUNG_PRO]}, verbose=False)
    report.save(tmp_path / 'rules.pkl')
    loaded = RuleReport.load(tmp_path / 'rules.pkl')
    assert loaded.get_details().equals(check(real, synthetic, NO_YOUNG_PRO).get_details())


def test_bad_input_names_its_cause(real, synthetic):
    with pytest.raises(InputError, match='no rule to check'):
        check(real, synthetic)
    with pytest.raises(RuleError, match="Did you mean 'plan'"):
        check(real, synthetic, rule('OneToOne', column_names=['plans', 'age']))
    with pytest.raises(InputError, match="synthetic data lacks these columns: 'age'"):
        check(real, synthetic.drop(columns='age'), NO_YOUNG_PRO)
