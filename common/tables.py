"""Tables as people save them, read into named columns."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Final

import chardet
import numpy as np
import pandas as pd

from .arrays import Floats
from .errors import InputError

MAX_FILE_BYTES = 500_000_000

_TEXT: Final = "string[pyarrow]"
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030")
# What follows the last row where a logger lost power, or wrote DOS's end of file.
_PADDING = b"\0\x1a"
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
# A comma comes late because it may be a decimal mark.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_ROWS_SEARCHED = 400
_SPREADSHEET_ERROR = r"#(N/A|NV|[A-Z/0]+[!?]|#+)"
_MISSING = {"", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"}
_VALUE = re.compile(r"[-+\u2212]?[.,]?\d|.*\d:\d\d")
_UNIT = re.compile(
    r"[\[(].*[\])]|.{1,4}/.{1,4}|[%°].?|[mk]?[smgnw]|secs?|seconds|min|h|deg|rpm|[km]ph|kmh|mps|hh:mm:ss",
    re.IGNORECASE,
)
# Not \d, which also matches digits that Arrow cannot read.
_PLAIN_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"


def read_table(path: Path) -> pd.DataFrame:
    """Read a CSV file with any separator, a workbook or a Parquet file.

    Titles, notes and empty rows are dropped. A column of numbers becomes floats, with NaN for an empty
    cell, and any other stays text. The index is each row's line number, for messages. A row of units
    under the header goes to `table.attrs["units"]`, by column name.
    """
    check_file(path)
    suffix = path.suffix.lower()
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    return _named_columns(_read_workbook(path) if suffix in _WORKBOOKS else _read_delimited(path), path)


def numbers(table: pd.DataFrame, column: str, path: Path) -> Floats:
    """A column as floats, with NaN for an empty cell. Text in it is an error that names the line."""
    cells = table[column]
    if not pd.api.types.is_numeric_dtype(cells):
        text = _with_decimal_points(cells.dropna().astype(_TEXT))
        wrong = text.index[~text.str.fullmatch(_PLAIN_NUMBER)]
        if len(wrong):
            raise InputError(f"{path}, line {wrong[0]}: '{cells[wrong[0]]}' in '{column}' is not a number")
        cells = text.astype("float64[pyarrow]").reindex(cells.index)
    return cells.to_numpy(dtype=np.float64, na_value=np.nan)


def check_file(path: Path) -> None:
    """Refuse a file that is missing, empty or too large to read."""
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file" if path.is_dir() else f"{path}: no such file")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty")
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB a file: split it")


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        table = pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as Parquet: {error}") from error
    unnamed_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    table = table.reset_index(drop=unnamed_rows or table.index.name in table.columns).rename(columns=str)
    table.index += 1
    table.attrs = {"units": {}}
    return table


def _read_workbook(path: Path) -> pd.DataFrame:
    """The cells of the sheet that holds the data, as text."""
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="calamine")
    except (CalamineError, ValueError) as error:
        raise InputError(f"cannot read {path} as a workbook: {error}") from error
    longest = max(sheets.values(), key=len)
    alike = [
        name
        for name, sheet in sheets.items()
        if sheet.shape[1] == longest.shape[1] and len(sheet) > max(len(longest) / 10, 3)
    ]
    if len(alike) > 1:
        raise InputError(f"{path} has data on several sheets ({', '.join(alike)}): save each as its own file")
    return longest.astype(_TEXT)


def _read_delimited(path: Path) -> pd.DataFrame:
    """The cells of a text file, as text."""
    content = _as_utf8(path)
    lines = list(itertools.islice(io.TextIOWrapper(io.BytesIO(content), "utf-8"), _ROWS_SEARCHED))
    if not lines:
        raise InputError(f"{path} is empty")
    try:
        separator, width = _separator(lines)
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if separator == " " else separator,
            # One spare column, for a separator at the end of a line.
            names=range(width + 1),
            dtype=_TEXT,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, ValueError) as error:
        raise InputError(f"cannot read {path} as a table: {str(error).strip()}") from error


def _as_utf8(path: Path) -> bytes:
    content = path.read_bytes()
    found = chardet.detect(content.rstrip(_PADDING), max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(f"{path} is not a table: save it as CSV, xlsx or Parquet")
    return content.decode(found["encoding"], errors="replace").encode().rstrip(_PADDING)


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first separator that splits most lines of values, and the most cells that it gives a line."""
    of_values = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")] or lines

    def widths(some_lines: list[str], separator: str) -> list[int]:
        if separator == " ":
            return [len(line.split()) for line in some_lines]
        return [len(row) for row in csv.reader(some_lines, delimiter=separator, skipinitialspace=True)]

    for separator in _SEPARATORS:
        if np.median(widths(of_values[len(of_values) // 2 :], separator)) > 1:
            return separator, max(widths(lines, separator))
    return "\t", max(widths(lines, "\t"))


def _named_columns(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    for place in cells:
        cells[place] = _tidied(cells[place])
    cells = cells.dropna(how="all")
    cells.index += 1
    if cells.empty:
        raise InputError(f"{path} is empty")
    top = cells.head(_ROWS_SEARCHED).fillna("").to_numpy().tolist()
    header, units = _find_header(top, path)
    body = _without_notes(cells.iloc[(units or header) + 1 :], top[header], top[units or header])
    names = [top[header][0].lstrip("# "), *top[header][1:]]
    if not names[0] and top[header][0] and body[0].notna().any() and len(names) > 1:
        names = [*names[1:], ""]  # "# time speed", split at spaces
    last_named = max(place for place, name in enumerate(names) if name)
    beyond = body.iloc[:, last_named + 1 :].dropna(how="all")
    if len(beyond):
        raise InputError(
            f"{path}, line {beyond.index[0]} has more cells than the header on line {cells.index[header]}: "
            "name every column, and with decimal commas separate the columns by semicolons"
        )

    columns: dict[str, pd.Series] = {}
    unit_of = {}
    for place, name in enumerate(names[: last_named + 1]):
        if name or body[place].notna().any():
            name = name if name and name not in columns else f"{name} (column {place + 1})".strip()
            columns[name] = body[place]
            if units and top[units][place]:
                unit_of[name] = top[units][place].strip("[]()")
    table = pd.DataFrame(_typed(columns, path))
    table.attrs = {"units": unit_of}
    return table


def _tidied(cells: pd.Series) -> pd.Series:
    cells = cells.str.strip()
    return cells.mask(cells.str.lower().isin(_MISSING))


def _find_header(rows: list[list[str]], path: Path) -> tuple[int, int | None]:
    """The places of the header and of its row of units: the last words above the bulk of the values."""
    filled = [sum(map(bool, row)) for row in rows]
    of_values = [place for place, row in enumerate(rows) if any(_VALUE.match(cell) for cell in row)]
    if not of_values:
        return filled.index(max(filled)), None
    middle = of_values[len(of_values) // 2]
    width = Counter(filled[place] for place in of_values[len(of_values) // 2 :]).most_common(1)[0][0]
    of_words = sorted(set(range(middle)) - set(of_values))
    wide = [place for place in of_words if filled[place] > width / 2] or of_words
    if not wide:
        raise InputError(f"{path} has no header: add a first line that names the columns")
    uncommented = [place for place in wide if not rows[place][0].startswith("#")]
    # A header may be repeated where files were joined.
    header = rows.index(rows[(uncommented or wide)[-1]])

    def holds_units(place: int) -> bool:
        return (
            place in of_words and sum(bool(_UNIT.fullmatch(cell)) for cell in rows[place]) * 2 > filled[place]
        )

    if header - 1 in wide and holds_units(header):
        return header - 1, header
    return header, header + 1 if holds_units(header + 1) else None


def _without_notes(body: pd.DataFrame, header: list[str], units: list[str]) -> pd.DataFrame:
    """Drop comments, repeats of the header, and notes, totals or a torn line under the table."""
    first = body[0].fillna("")
    like_header = body[first.isin([header[0], units[0]])].fillna("")
    repeats = like_header.index[(like_header == header).all(axis=1) | (like_header == units).all(axis=1)]
    comments = first.str.startswith("#") & ~first.str.fullmatch(_SPREADSHEET_ERROR, case=False)
    # A column of labels such as #1 and #2 holds no comments.
    if len(unwanted := repeats if comments.all() else repeats.union(body.index[comments])):
        body = body.drop(unwanted)
    end = len(body)
    while end > 1:
        row = body.iloc[end - 1].dropna().tolist()
        is_note = len(row) == 1 and body.iloc[0].count() > 1 and not re.fullmatch(_PLAIN_NUMBER, row[0])
        if not is_note and not re.fullmatch(r"(total|sum|mean|average)s?:?", row[0], re.IGNORECASE):
            break
        end -= 1
    return body.iloc[:end]


def _typed(columns: dict[str, pd.Series], path: Path) -> dict[str, pd.Series]:
    """Turn the columns of numbers into floats. The whole table settles what 1,234 and 1.234 mean."""
    numeric = {
        name: cells.dropna()
        for name, cells in columns.items()
        if cells.dropna().str.fullmatch("[-+\u2212]?[\\d.,][\\d.,' \u00a0\u202f]*([eE][-+]?\\d+)?").all()
    }
    marks = {name: _decimal_mark(cells) for name, cells in numeric.items()}
    typed = dict(columns)
    for name, cells in numeric.items():
        mark = marks[name] or next(filter(None, marks.values()), None)
        if mark is None and cells.str.contains(",", regex=False).any():
            line = cells.index[cells.str.contains(",", regex=False)][0]
            raise InputError(
                f"{path}, line {line}: the comma of '{cells[line]}' in '{name}' may mark decimals or "
                "thousands: save the numbers with decimal points and no thousands separator"
            )
        text = _with_decimal_points(cells, mark or ".")
        if text.str.fullmatch(_PLAIN_NUMBER).all():
            floats = text.astype("float64[pyarrow]").astype(np.float64)
            typed[name] = floats.reindex(columns[name].index)
    return typed


def _decimal_mark(cells: pd.Series) -> str | None:
    """The decimal mark, if some number in the column shows it beyond doubt."""
    for mark, other in (".,", ",."):
        marked = cells[cells.str.contains(mark, regex=False)]
        grouped = marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d*)?")
        if not grouped.all() and not marked.str.contains(rf"\{mark}.*\{mark}").any():
            return mark
    return None


def _with_decimal_points(cells: pd.Series, mark: str | None = None) -> pd.Series:
    mark = mark or _decimal_mark(cells) or "."
    thousands = "," if mark == "." else r"\."
    grouped = cells.str.fullmatch(
        rf"[-+]?\d{{1,3}}([{thousands}' " + "\u00a0\u202f" + rf"]\d{{3}})+(\{mark}\d*)?"
    )
    if grouped.any():
        cells = cells.mask(grouped, cells.str.replace(rf"[^-\d{mark}]", "", regex=True))
    return cells.str.replace(mark, ".", regex=False).str.replace("\u2212", "-", regex=False)
