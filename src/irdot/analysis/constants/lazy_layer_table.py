"""`Stats.layers`, computed lazily so that plain statistics avoid its work and imports."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from irdot.graph import Graph

if TYPE_CHECKING:
    from irdot.analysis.constants.layer_table import LayerSummary, LayerTable


class LazyLayerTable(Sequence["LayerSummary"]):
    """The layers of a model and its bodies in topological order, computed on first use."""

    def __init__(self, model: Graph) -> None:
        self._model = model

    @cached_property
    def _table(self) -> LayerTable:
        from irdot.analysis.constants.layer_table import build_layer_table

        table = build_layer_table(self._model)
        del self._model
        return table

    @property
    def modules(self) -> list[str]:
        """All modules of the model, with or without weights."""
        return self._table.modules

    @overload
    def __getitem__(self, index: int) -> LayerSummary: ...
    @overload
    def __getitem__(self, index: slice) -> list[LayerSummary]: ...
    def __getitem__(self, index: Any) -> Any:
        return self._table.layers[index]

    def __len__(self) -> int:
        return len(self._table.layers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LazyLayerTable | list) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(self._table.layers)

    def __getstate__(self) -> dict[str, LayerTable]:
        return {"_table": self._table}
