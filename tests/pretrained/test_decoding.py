import itertools

import numpy as np
import pytest
import torch
import transformers

from sdv_prro.backbones.pretrained import tree
from sdv_prro.codecs.field import Field
from tests.pretrained.helpers import FIELDS, after, create, distribution, log_probs, random_rows, sample
from tests.tiny_models import tiny_model


def test_every_row_is_possible_and_all_sum_to_one(folder):
    backbone = create(folder)
    rows = np.array(list(itertools.product(*(range(len(field.labels)) for field in FIELDS))))
    chances = np.exp(log_probs(backbone, rows))
    assert backbone.network.is_packed
    assert chances.min() > 0
    assert chances.sum() == pytest.approx(1)


def test_training_scores_what_decoding_draws(folder):
    backbone, rows = create(folder), random_rows(30)
    likelihood, _ = backbone(torch.as_tensor(rows), {})
    np.testing.assert_allclose(-likelihood.detach(), log_probs(backbone, rows), atol=1e-4)


@pytest.mark.parametrize('family', ['gpt2', 'llama'])
def test_chances_are_the_stock_models_own_on_greats_text(tmp_path, family):
    path = tiny_model(tmp_path, family)
    labels = ['red', 'green', 'blue']
    backbone = create(path, [Field('age', ['39', '7']), Field('kind', labels)])
    tokenizer = transformers.AutoTokenizer.from_pretrained(path)
    prompt = tokenizer.encode('age is 39, kind is')
    pieces = [tokenizer.encode(f'age is 39, kind is {label},')[len(prompt)] for label in labels]
    logits = transformers.AutoModelForCausalLM.from_pretrained(path)(torch.tensor([prompt])).logits
    np.testing.assert_allclose(distribution(backbone, [0]), logits[0, -1, pieces].softmax(0).detach(), 1e-4)


def test_the_cache_and_small_passes_change_nothing(folder, monkeypatch):
    backbone, rows = create(folder), random_rows(40)
    monkeypatch.setitem(tree.PASS_PIECES, 'cpu', 30)
    packed = log_probs(backbone, rows)
    backbone.network.set_packed(False)
    np.testing.assert_allclose(packed, log_probs(backbone, rows), atol=1e-4)


@pytest.mark.parametrize(
    ('family', 'is_packed'),
    [
        ('qwen2', True),
        ('gpt_neox', True),
        ('opt', True),
        ('granite', True),
        ('bloom', False),
        ('mamba', False),
    ],
)
def test_other_architectures_work_with_or_without_packing(tmp_path, family, is_packed):
    backbone = create(tiny_model(tmp_path, family, style='bytes'))
    rows = sample(backbone, 4)
    likelihood, _ = backbone(torch.as_tensor(rows), {})
    likelihood.sum().backward()
    assert backbone.network.is_packed == is_packed
    np.testing.assert_allclose(-likelihood.detach(), log_probs(backbone, rows), atol=1e-3)


def test_a_window_shorter_than_the_row_is_respected(tmp_path):
    path = tiny_model(tmp_path, 'mistral')
    transformers.AutoConfig.from_pretrained(path, sliding_window=4).save_pretrained(path)
    assert not create(path).network.is_packed


def test_weights_tilt_the_distribution_exactly(folder):
    backbone = create(folder)
    weights = np.array([[0, 1, 0.5, 0, 1, 1, 0, 0.1, 1, 0, 1, 1, 0, 1]], np.float32)
    expected = distribution(backbone, [1]) * weights[0]
    expected /= expected.sum()
    drawn = after(backbone, [1], 20_000).draw(weights, np.random.default_rng(0))
    np.testing.assert_allclose(distribution(backbone, [1], weights), expected, atol=1e-6)
    np.testing.assert_allclose(np.bincount(drawn, minlength=14) / len(drawn), expected, atol=0.015)
    assert weights[0, drawn].all()


def test_each_row_obeys_its_own_weights(folder):
    wanted = np.arange(14)
    drawn = after(create(folder), [0], 14).draw(np.eye(14) * 1e-30, np.random.default_rng(0))
    np.testing.assert_array_equal(drawn, wanted)


def test_thousands_of_categories_draw_as_they_score(gpt2):
    backbone = create(gpt2, [Field('item', [f'part {i}' for i in range(5000)])])
    weights = np.zeros((1, 5000))
    allowed = np.array([1, 12, 123, 1234, 4998, 4999])
    weights[0, allowed] = 1
    cursor = backbone.start(600)
    drawn = cursor.draw(weights, np.random.default_rng(0))
    chances = np.exp(cursor.log_prob(np.resize(allowed, 600), weights))[:6]
    assert chances.sum() == pytest.approx(1)
    np.testing.assert_allclose((drawn[:, None] == allowed).mean(axis=0), chances, atol=0.06)


def test_equal_rows_cost_one_row_and_a_name_one_pass(gpt2):
    backbone, lengths = create(gpt2, [Field('kind', ['red', 'blue']), Field('label', ['yes', 'no'])]), []
    backbone.network.model.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].numel()))
    log_probs(backbone, np.zeros((500, 2), int))
    tokenizer = backbone.script.tokenizer
    assert lengths == [len(tokenizer.encode('kind is')), len(tokenizer.encode(' red, label is'))]


def test_a_cell_never_becomes_a_control_token(folder):
    script = create(folder, [Field('a', ['x']), Field('b', ['<|endoftext|>', '</s>', '<s>'])]).script
    written = {script.pieces[piece] for spelling in script.tries[1].written for piece in spelling}
    assert not written & {script.tokenizer.eos_token_id, script.tokenizer.bos_token_id}


def test_calibration_moves_the_shares(gpt2):
    backbone = create(gpt2)
    shares = [np.arange(1, len(field.labels) + 1.0) for field in FIELDS]
    backbone.calibrate([share / share.sum() for share in shares], np.random.default_rng(0))
    for tokens, share in zip(sample(backbone, 4000).T, shares):
        found = np.bincount(tokens, minlength=len(share)) / len(tokens)
        np.testing.assert_allclose(found, share / share.sum(), atol=0.04)


@pytest.mark.parametrize(('family', 'style'), [('gpt2', 'bytes'), ('gpt2', 'greedy'), ('llama', 'pieces')])
def test_the_model_reads_greats_text(tmp_path, family, style):
    fields = [Field('age', ['39', '7']), Field('size', ['(3)', '(4)']), Field('kind', ['red', 'blue'])]
    backbone, read = create(tiny_model(tmp_path, family, style=style), fields), []
    backbone.network.model.register_forward_pre_hook(lambda _, inputs: read.extend(inputs[0][0].tolist()))
    log_probs(backbone, np.array([[0, 1, 0]]))
    script = backbone.script
    text = script.tokenizer.decode([script.pieces[piece] for piece in read], skip_special_tokens=True)
    # Where the first piece already holds the value, a marker goes before it.
    text = text.removeprefix('!') if style == 'greedy' else text
    assert text.startswith('age is 39, size is (4),')
    assert 'age is 39, size is (4), kind is red'.startswith(text)
