"""The columns of pandas, Polars and Arrow tables and Hugging Face datasets, in one form."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from narwhals.exceptions import DuplicateError

from arpa_io.errors import InputError
from rerank.lists.texts import Texts

Column: TypeAlias = "nw.Series[Any] | list[Any]"
Columns: TypeAlias = dict[str, Column]

_PLAIN = str, float, int, type(None)
_ROWS_LOOKED_AT = 1000


def is_series(given: object) -> bool:
    """Tell one column from a table."""
    kind = type(given)
    is_arrow_array = hasattr(kind, "to_pylist") and not hasattr(kind, "schema")
    return is_arrow_array or hasattr(kind, "dtype")


def columns_of(frame: Any) -> Columns:
    """Return each column by its heading. A pandas index counts as a column if it has a name."""
    if isinstance(frame, Mapping):
        return {str(name): plain(column) for name, column in frame.items()}
    if hasattr(frame, "with_format"):  # A dataset. As Arrow, its audio is not decoded.
        frame = frame.with_format("arrow")[:]
    elif type(frame).__name__ == "RecordBatch":
        from pyarrow import Table

        frame = Table.from_batches([frame])
    elif is_pandas_dataframe(frame):
        named = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
    try:
        table = nw.from_native(frame)
    except DuplicateError:
        raise InputError("two columns have the same heading", "Rename one") from None
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    return {str(name): table.get_column(name) for name in table.columns}


def index_of(given: object) -> list[str] | None:
    """Return the labels of the rows, which only pandas has."""
    if is_pandas_dataframe(given) or is_pandas_series(given):
        return list(map(str, given.index))
    return None


def values_of(column: Any) -> list[Any]:
    """Return the cells of a column or a Series as Python values, with None for a missing one."""
    if isinstance(column, list):
        return column
    if hasattr(column, "to_pylist"):
        return list(column.to_pylist())
    series = nw.from_native(column, series_only=True)
    if not series.implementation.is_pandas():
        return list(series.to_list())
    values = plain(series.to_list())  # pandas keeps arrays in its cells, and NaN for none.
    for row in np.flatnonzero(series.is_null().to_numpy()).tolist():
        values[row] = None
    return list(values)


def plain(value: Any) -> Any:
    """Turn the arrays and NumPy numbers inside a value into lists and Python's numbers."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, (list, tuple)):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items() if item is not None}
    if getattr(value, "dtype", None) == np.dtype(object):
        return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def first_value(column: Column) -> Any:
    """Return a cell that shows what the column holds: one that is not empty, if there is any."""
    if not isinstance(column, list):
        if not (column.dtype.is_nested() or column.dtype == nw.Object):
            return ""
        column = values_of(column.drop_nulls().head(_ROWS_LOOKED_AT))
    present = (value for value in column if value is not None)
    return next((value for value in present if value != []), [] if [] in column else None)


def holds_strings(column: Column) -> bool:
    """Tell whether a column's cells, or the items of its lists, are strings."""
    if not isinstance(column, list) and column.dtype.is_numeric():
        return False
    value = first_value(column)
    return isinstance(value[0] if isinstance(value, list) and value else value, str)


def texts_of(column: Column) -> Texts:
    """Write each cell as a file would have it. A missing one is empty."""
    if not isinstance(column, list):
        dtype = column.dtype
        if (dtype.is_numeric() or dtype == nw.String) and find_spec("pyarrow"):
            try:
                return _arrow_texts(column)
            except (TypeError, ValueError):
                pass  # In pandas, a column that starts with strings may hold anything.
    return Texts.of(["" if value is None else str(value) for value in values_of(column)])


def _arrow_texts(column: "nw.Series[Any]") -> Texts:
    """Arrow keeps strings as `Texts` does, so no cell has to become a Python object."""
    import pyarrow as pa

    strings = pa.chunked_array([column.to_arrow()]).cast(pa.large_string()).fill_null("")
    array = strings.combine_chunks()
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset :][: len(array) + 1].copy()
    return Texts(data.to_pybytes(), bounds[:-1], bounds[1:])
