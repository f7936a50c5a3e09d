"""Replacement and appendant utility as SDMetrics single-table metrics."""

from typing import Any

from sdmetrics.goal import Goal
from sdmetrics.single_table.base import SingleTableMetric


class _Utility(SingleTableMetric):
    goal = Goal.MAXIMIZE
    min_value = 0.0
    max_value = 1.0
    _training: str

    @classmethod
    def compute(
        cls,
        real_data: Any,
        synthetic_data: Any,
        metadata: Any = None,
        table_name: str | None = None,
        **settings: Any,
    ) -> float:
        """Train the models and score the synthetic rows.

        Args:
            real_data: The rows that the synthesizer was fitted on: a DataFrame, or a dict of one.
            synthetic_data: Its output, in either form.
            metadata: SDV metadata or its dict. With None, dtypes and contents decide.
            table_name: The table to score, if the inputs hold several.
            **settings: `validation_data`, and the keywords of `UtilityReport`, such as `target` and `models`.

        Returns:
            The models' mean AUC above chance (R2 for a number) as a share of the real rows', from 0 to 1.
            NaN if the real rows do no better than chance.

        Raises:
            InputError: There is no target or no validation data, or a table or a setting cannot be used.
        """
        return cls.compute_breakdown(real_data, synthetic_data, metadata, table_name, **settings)['score']

    @classmethod
    def compute_breakdown(
        cls,
        real_data: Any,
        synthetic_data: Any,
        metadata: Any = None,
        table_name: str | None = None,
        *,
        validation_data: Any = None,
        **settings: Any,
    ) -> dict[str, Any]:
        """Like `compute`, with every measure behind the score.

        Args:
            real_data: The rows that the synthesizer was fitted on: a DataFrame, or a dict of one.
            synthetic_data: Its output, in either form.
            metadata: SDV metadata or its dict. With None, dtypes and contents decide.
            table_name: The table to score, if the inputs hold several.
            validation_data: Real rows that the synthesizer never saw, on which the models are measured.
            **settings: The keywords of `UtilityReport`, such as `target` and `models`.

        Returns:
            The 'score', and for each measure a dict of its mean over the models: 'Real', 'Synthetic',
            'Difference' and 'Change', the last two with the ends of their 95% intervals.

        Raises:
            InputError: There is no target or no validation data, or a table or a setting cannot be used.
        """
        # Every `import sdv` loads this module, and most never train a model.
        from sdv_prro.reports.experiment import Experiment, Settings
        from sdv_prro.reports.tables import Tables

        options = Settings(**settings)
        tables = Tables.read(
            real_data,
            synthetic_data,
            metadata,
            options.target,
            validation_data,
            None,
            table_name,
            options.public_columns,
        )
        results = Experiment(tables, options).run([cls._training])
        measures = results.summary(cls._training).set_index('Metric').to_dict('index')
        return {'score': results.score(cls._training), **measures}


class ReplacementUtility(_Utility):
    """How well models do when the synthetic rows take the place of the real ones.

    Example:
        Fresh real rows score near 1, and rows with the wrong labels score 0.

        >>> from sdv_prro import ReplacementUtility, split_table
        >>> from sdv_prro.demo import load_adult
        >>> table = load_adult().head(1000)[['age', 'education-num', 'hours-per-week', 'income']]
        >>> train, fresh, validation = split_table(table, target='income')
        >>> settings = {'target': 'income', 'validation_data': validation, 'models': 'Logistic Regression'}
        >>> ReplacementUtility.compute(train, fresh, **settings) > 0.9
        True
        >>> flipped = fresh.replace({'income': {'<=50K': '>50K', '>50K': '<=50K'}})
        >>> ReplacementUtility.compute(train, flipped, **settings)
        0.0
    """

    name = 'Replacement Utility'
    _training = 'Replacement'


class AppendantUtility(_Utility):
    """How well models do when the synthetic rows are added to the real ones.

    Example:
        The score stops at 1, so read a gain from the breakdown. Here rows of the rare class raise recall.

        >>> from sdv_prro import AppendantUtility, split_table
        >>> from sdv_prro.demo import load_adult
        >>> table = load_adult().head(1000)[['age', 'education-num', 'hours-per-week', 'income']]
        >>> train, fresh, validation = split_table(table, target='income')
        >>> settings = {'target': 'income', 'validation_data': validation, 'models': 'Logistic Regression'}
        >>> rare = fresh[fresh['income'] == '>50K']
        >>> AppendantUtility.compute_breakdown(train, rare, **settings)['Recall']['Difference'] > 0
        True
    """

    name = 'Appendant Utility'
    _training = 'Appendant'
