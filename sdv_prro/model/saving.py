"""The parts of a fitted table that are saved, and the table from those parts."""

from typing import Any

from sdv_prro.backbones.choice import backbone_state, load_backbone, pick_device
from sdv_prro.model.fitted import FittedTable
from sdv_prro.model.table_model import TableModel
from sdv_prro.rules.solver.lookahead import LookAhead
from sdv_prro.sampling.writer import Writer
from sdv_prro.torch_settings import standard_settings

_PARTS = ('labels', 'keys', 'schema', 'rewrites', 'unenforced')


def table_state(table: FittedTable) -> dict[str, Any]:
    """Everything but the real rows."""
    parts = {name: getattr(table, name) for name in _PARTS}
    if table.model:
        writer = table.model.writer
        parts['backbone'] = backbone_state(writer.backbone)
        parts['model'] = {
            'layout': writer.layout,
            'rules': writer.look_ahead.rules,
            'target': writer.target,
            'losses': table.model.losses,
        }
    return parts


@standard_settings()
def load_table(parts: dict[str, Any], device: str) -> FittedTable:
    """The inverse of `table_state`."""
    model = None
    if saved := parts.get('model'):
        layout = saved['layout']
        fields = [step.field(layout.template) for step in layout.steps]
        backbone = load_backbone(parts['backbone'], fields, pick_device(device))
        look_ahead = LookAhead(saved['rules'], layout.extents, layout.template)
        writer = Writer(layout, backbone, look_ahead, saved['target'])
        model = TableModel(writer, saved['losses'])
    return FittedTable(**{name: parts[name] for name in _PARTS}, model=model)
