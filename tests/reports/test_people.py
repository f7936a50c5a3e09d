"""People, not rows, are the unit of splits, resamples, folds and the page."""

import re

import numpy as np
import pandas as pd
import pytest

from sdv_prro import RuleReport, split_table
from sdv_prro.errors import InputError
from sdv_prro.reports import baselines
from sdv_prro.reports.features import encode
from sdv_prro.reports.measures import Scorer
from sdv_prro.reports.networks import _split_rows
from tests.people.tables import clinic, register
from tests.reports.helpers import customers, describe, judge, page_of, rule


def keyed(table):
    metadata = describe(table, who='id')
    metadata['tables']['customers']['sequence_key'] = 'who'
    return metadata


def test_the_split_keeps_people_whole_and_stratified():
    table = clinic()
    parts = split_table(table, 'diagnosis')
    assert [part['patient'].nunique() for part in parts] == [80, 80, 40]
    share = table['diagnosis'].eq('asthma').mean()
    assert [part['diagnosis'].eq('asthma').mean() for part in parts] == pytest.approx([share] * 3, abs=0.03)


def test_the_split_finds_people_without_an_identifier():
    table, person = register()
    parts = split_table(table)
    assert sum(len(set(person[part.index])) for part in parts) == len(set(person))
    assert [len(part) for part in parts] == pytest.approx([2400, 2400, 1200], abs=15)


def test_one_person_with_half_of_the_rows_does_not_upset_the_strata():
    table = customers(1000, 0).assign(who=np.maximum(np.arange(1000), 499))
    train, holdout, _ = split_table(table, 'churn', (0.8, 0.2, 0), metadata=keyed(table))
    assert (len(train), len(holdout)) == (800, 200)
    assert holdout['churn'].eq('yes').mean() == pytest.approx(table['churn'][500:].eq('yes').mean(), abs=0.01)
    with pytest.raises(InputError, match='2 people are too few'):
        split_table(table.assign(who=table.index % 2), metadata=keyed(table))


def test_a_column_of_lists_does_not_stop_a_split(real):
    assert len(split_table(real.assign(tags=[[1]] * 400)).train) == 160


def test_resamples_and_early_stopping_keep_people_whole():
    rng = np.random.default_rng(0)
    people, answers = np.arange(400) % 50, rng.integers(2, size=400)
    draws = Scorer(answers, people, 2, resamples=20, seed=0).draws
    assert (draws == draws[people]).all()
    assert draws.max() > 1
    training, held_out = _split_rows(answers, people, rng)
    assert len(held_out) == 56
    assert set(people[training]).isdisjoint(people[held_out])


def test_folds_keep_people_whole(monkeypatch):
    people, shared, fit_predict = np.arange(240) % 30, [], baselines.fit_predict

    def spy(model, data, class_count):
        shared.append(np.intersect1d(data.train, data.validation).size)
        return fit_predict(model, data, class_count)

    monkeypatch.setattr(baselines, 'fit_predict', spy)
    train = pd.DataFrame({'x': people * 1.0}, people)
    baselines.strong_prediction(0, encode(train, people % 2, train + 0.5), 2)
    assert shared == [0] * 12


def test_the_page_shows_nothing_that_one_person_holds_on_many_rows(real, validation, tmp_path):
    real = real.assign(who=np.maximum(real.index, 29))
    real.loc[:29, ['plan', 'age', 'churn']] = 'unicorn', 7777, 'abducted'
    rules = [
        rule('IfThen', when={'plan': 'unicorn'}, then={'age': {'>': 30}}),
        rule('IfThen', when={'plan': 'pro'}, then={'age': {'<=': 7777}}),
        rule('FixedCombinations', column_names=['plan', 'age']),
    ]
    report = judge(real, real, validation, None, keyed(real), rules, positive_class='yes')
    page = page_of(report, tmp_path)
    assert re.findall('unicorn|abducted|7,?777|[1-7],000', page) == []
    real_heatmap = page.split('<table class="heatmap')[-2]
    assert '>30<' not in real_heatmap
    assert 'about 371 people' in page


@pytest.mark.parametrize('plain', [False, True])
def test_personal_data_is_found_without_metadata_that_says_so(plain, tmp_path):
    real = clinic(20, 20).assign(note='Seen by Dr Maria Schmidt about her knee')
    page = page_of(judge(real, real, metadata=describe(real) if plain else None, target=None), tmp_path)
    values = real[['patient', 'Anschrift', 'card', 'mrn', 'salary', 'note']].astype(str).stack().unique()
    assert [value for value in values if value in page] == []


def test_a_rule_report_shows_the_rare_values_of_public_columns(real, tmp_path):
    real.loc[0, 'plan'] = 'unicorn'
    for public in ([], ['plan']):
        report = RuleReport(public_columns=public)
        report.generate(real, real, None, [rule('IfThen', when={'plan': 'unicorn'}, then={'age': 3})], False)
        assert ('unicorn' in page_of(report, tmp_path)) == bool(public)
