"""All that differs by kind of input. A new kind is one file, a line here, and one in `AXES`."""

from saigbench.core.layout import Layout
from saigbench.modalities.image import Image
from saigbench.modalities.modality import Modality
from saigbench.modalities.series import Series
from saigbench.modalities.table import Table
from saigbench.modalities.text import Text

__all__ = ["MODALITIES", "Modality", "modality_of"]

MODALITIES: dict[str, type[Modality]] = {
    "image": Image,
    "series": Series,
    "table": Table,
    "text": Text,
}


def modality_of(layout: Layout) -> Modality:
    return MODALITIES[layout.modality](layout)
