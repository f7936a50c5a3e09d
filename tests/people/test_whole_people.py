import numpy as np
import pytest
import torch
import xgboost
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from sdv_prro.backbones.compact import CompactBackbone
from sdv_prro.backbones.training import Budget, TrainingRows, split_holdout, train
from sdv_prro.codecs.field import Field
from sdv_prro.target.ensemble.booster import fit_booster
from sdv_prro.target.ensemble.forest import fit_forest
from sdv_prro.target.ensemble.label_model import fit_label_model
from sdv_prro.target.ensemble.problem import Problem, assign_folds, folds_needed

TOKENS = 40
NUMBER = Field('number', ['0'] * TOKENS, TOKENS, np.arange(TOKENS + 1.0))
FIELDS = [NUMBER] * 3 + [Field('category', ['a'] * TOKENS)]
LABEL = Field('label', ['no', 'yes'])


def repeated_rows(sizes):
    """People, features and labels. A person's rows are identical, and the labels are random."""
    rng = np.random.default_rng(0)
    people = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    positions = rng.integers(TOKENS, size=(len(sizes), len(FIELDS))).astype(np.float32)
    return people, positions[people], rng.permutation(np.arange(len(sizes)) % 2)[people]


def fit(positions, labels, target=LABEL, **keywords):
    rng = np.random.default_rng(0)
    return fit_label_model(FIELDS, positions, target, labels, np.ones(len(labels)), rng, **keywords)


@pytest.mark.parametrize('estimator', [None, DecisionTreeClassifier()])
def test_remembering_a_person_shows_as_skill_only_when_people_are_not_given(estimator):
    people, positions, labels = repeated_rows([8] * 300)

    def auc(people):
        held_out = fit(positions, labels, estimator=estimator, people=people).cross_validation()
        return roc_auc_score(labels[held_out.rows], held_out.logits[:, 1])

    assert auc(None) > 0.9
    # Rounds and members are chosen on these same folds, which lifts pure noise to about 0.55.
    assert auc(7 * people - 100) < 0.65


def test_people_of_one_row_each_are_the_same_as_none():
    _, positions, labels = repeated_rows([1] * 200)
    logits = [fit(positions, labels, people=people).logits(positions) for people in (None, np.arange(200))]
    np.testing.assert_array_equal(*logits)


@pytest.mark.parametrize('target', [LABEL, NUMBER])
@pytest.mark.parametrize('count', [1, 2, 3, 6])
def test_the_label_model_fits_very_few_people(count, target):
    _, positions, labels = repeated_rows([1] * 24)
    assert np.isfinite(fit(positions, labels, target, people=np.arange(24) % count).logits(positions)).all()


def test_folds_keep_people_whole_and_share_out_a_rare_class():
    people = np.repeat(np.arange(100), 6)
    tokens = (np.arange(600) % 60 == 3).astype(int)
    fold_of = assign_folds(tokens, people, np.random.default_rng(0))
    assert not np.ptp(fold_of.reshape(100, 6), axis=1).any()
    assert np.bincount(fold_of).tolist() == [120] * 5
    assert np.bincount(fold_of, tokens).tolist() == [2] * 5


def test_a_leaf_rests_on_several_people_even_if_some_have_many_rows():
    people, positions, labels = repeated_rows([100] * 5 + [4] * 200)
    rng = np.random.default_rng(0)
    folds = folds_needed(assign_folds(labels, people, rng), labels, people, is_binary=True)
    outcomes, weights = labels[:, None].astype(np.float32), np.ones(len(labels), np.float32)
    problem = Problem(FIELDS, positions, positions, outcomes, True, weights, folds, people, np.inf)
    one_row_each = positions[np.unique(people, return_index=True)[1]]

    def fewest_people(trees):
        return min(np.unique(leaves, return_counts=True)[1].min() for leaves in trees)

    forest, booster = fit_forest(problem, rng)[0], fit_booster(problem, rng)[0]
    assert fewest_people(tree.apply(one_row_each) for tree in forest._compiled) >= 5
    matrix = xgboost.DMatrix(one_row_each)
    assert fewest_people(booster._loaded.predict(matrix, pred_leaf=True).T) >= 4


@pytest.mark.parametrize(
    ('sizes', 'held_out_rows'),
    [([8] * 80, 80), ([500] + [2] * 150, 100), ([10, 30], 10), ([5, 5], 5), ([1000] * 3, 200)],
)
def test_the_holdout_takes_whole_people_and_leaves_some_to_train_on(sizes, held_out_rows):
    people, tokens, _ = repeated_rows(sizes)
    rows = TrainingRows(tokens, np.ones(len(people)), people=people)
    fitted, held_out = split_holdout(rows, 200, np.random.default_rng(0))
    assert len(held_out) == held_out_rows
    assert len(fitted) >= len(people) / 2
    assert not set(people[fitted]) & set(people[held_out])


def test_the_held_out_loss_is_not_fooled_by_remembered_people():
    people, positions, _ = repeated_rows([8] * 60)

    def lowest_loss(people):
        rows = TrainingRows(positions.astype(int), np.ones(len(positions)), people=people)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            backbone = CompactBackbone.create(FIELDS[-1:] * 4, [np.full(TOKENS, 1 / TOKENS)] * 4, 480)
        history = train(backbone, rows, Budget(epochs=10), np.random.default_rng(0))
        return min(losses['Validation Loss'] for losses in history)

    assert lowest_loss(None) < 0.7 * np.log(TOKENS)
    assert lowest_loss(people) > 0.95 * np.log(TOKENS)
