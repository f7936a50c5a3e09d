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
        """The models' mean AUC above chance (R2 for a number), as a share of the real data's, from 0 to 1.

        `settings` are those of `compute_breakdown`.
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
        """The `score`, and for each measure its mean over the models with its change against real.

        `validation_data` holds real rows that the synthesizer never saw. `settings` are the keywords of
        `UtilityReport`, such as `target` and `models`.
        """
        # Every `import sdv` loads this module, and most never train a model.
        from sdv_prro.reports.experiment import Experiment, Settings
        from sdv_prro.reports.tables import Tables

        options = Settings(**settings)
        tables = Tables.read(
            real_data, synthetic_data, metadata, options.target, validation_data, table_name=table_name
        )
        results = Experiment(tables, options).run([cls._training])
        measures = results.summary(cls._training).set_index('Metric').to_dict('index')
        return {'score': results.score(cls._training), **measures}


class ReplacementUtility(_Utility):
    """How well models do when the synthetic rows take the place of the real ones."""

    name = 'Replacement Utility'
    _training = 'Replacement'


class AppendantUtility(_Utility):
    """How well models do when the synthetic rows are added to the real ones."""

    name = 'Appendant Utility'
    _training = 'Appendant'
