"""What makes a list of records into any library's table."""

from abc import ABC, abstractmethod
from typing import Any


class Tabular(ABC):
    @abstractmethod
    def to_columns(self) -> dict[str, list[Any]]:
        """The table as lists by column name."""

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self.to_columns())

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self.to_columns(), strict=False)

    def to_arrow(self) -> Any:
        import pyarrow

        return pyarrow.table(self.to_columns())
