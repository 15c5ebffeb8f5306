import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.common.errors import InputError
from wakeline.common.tables import numbers, read_table


def table_of(folder, text, encoding="utf-8"):
    path = folder / "table.csv"
    path.write_bytes(text.encode(encoding))
    return read_table(path)


@given(
    values=st.lists(st.integers(-99_999, 99_999), min_size=3, max_size=30),
    dialect=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), ("|", "."), ("  ", ".")]),
    title=st.sampled_from(["", "Export", "Run 3, morning\n", "# note\n# another", "Version: 7"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    with_units=st.booleans(),
)
def test_any_way_of_saving_gives_the_same_columns(
    tmp_path_factory, values, dialect, title, newline, encoding, with_units
):
    separator, mark = dialect
    rows = [("step", "gap"), *([("s", "m")] if with_units else [])]
    rows += [(str(k), f"{value / 100:.2f}".replace(".", mark)) for k, value in enumerate(values)]
    text = "\n".join([title, *map(separator.join, rows)]).replace("\n", newline)
    table = table_of(tmp_path_factory.mktemp("table"), text, encoding)
    assert table.to_dict("list") == {
        "step": list(range(len(values))),
        "gap": [value / 100 for value in values],
    }
    assert table.attrs["units"] == ({"step": "s", "gap": "m"} if with_units else {})


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n1,"1,000.5"\n2,2\n',
        "a;b\n1;1.000,5\n2;2\n",
        "a;b\n1;1 000,5\n2;2\n",
        'a,b\n1,"1000,5"\n2,2\n',
        "a,b,\n1,1000.5,\n2,2,\n",
        ",a,b\n,1,1000.5\n,2,2\n",
        "sep=;\na;b\n1;1000.5\n;\n2;2\nTotal;1002.5\nEnd of file\n",
        "# a b\n1 1000.5\n2 2\n",
        "a,b\n1,1000.5\na,b\n2,2\n",
        "Vehicle,7\nDriver,none given\n\na,b\n1,1000.5\n2,2\n",
    ],
)
def test_spellings_of_one_table(tmp_path, text):
    assert table_of(tmp_path, text).to_dict("list") == {"a": [1, 2], "b": [1000.5, 2]}


@pytest.mark.parametrize("labels", [("a", "#REF!", "c"), ("a", "#DIV/0!", "c"), ("#1", "#2", "#3")])
def test_a_spreadsheet_error_or_a_numbered_label_is_no_comment(tmp_path, labels):
    rows = "".join(f"{label},{value}\n" for value, label in enumerate(labels))
    assert list(table_of(tmp_path, "truck,gap_m\n" + rows)["gap_m"].astype(float)) == [0, 1, 2]


def test_a_point_marks_thousands_beside_decimal_commas(tmp_path):
    assert table_of(tmp_path, "a;b\n999;0,5\n1.000;1,5\n")["a"].tolist() == [999, 1000]


@pytest.mark.parametrize("rows", [2, 5, 300])
@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("时间,GPS车速", "gbk"),
        ("Länge,Temperatur °C", "cp1252"),
        ("Zeit,Höhe", "cp1252"),
        ("Zeit,Höhe", "utf-8"),
        ("Zeit,Höhe", "utf-16-le"),
    ],
)
def test_names_survive_their_encoding(tmp_path, header, encoding, rows):
    assert list(table_of(tmp_path, header + "\n1,2.5" * rows, encoding)) == header.split(",")


@pytest.mark.parametrize("plain_rows", [0, 2, 50_000])
def test_a_unicode_minus_is_a_minus_wherever_it_first_appears(tmp_path, plain_rows):
    text = "time_s,grade_pct\n" + "0,1.5\n" * plain_rows + "0,\u22120.5\n1,\u22121.5\n"
    assert table_of(tmp_path, text)["grade_pct"].tolist() == [1.5] * plain_rows + [-0.5, -1.5]


@pytest.mark.parametrize("ending", ["\0" * 900, "\n" + "\0" * 900, "\n\x1a"])
def test_padding_after_the_last_row_is_no_cell(tmp_path, ending):
    assert table_of(tmp_path, "a,b\n1,2.5\n2,3.5" + ending).to_dict("list") == {"a": [1, 2], "b": [2.5, 3.5]}


def test_text_is_kept_and_named_by_its_line_when_a_number_is_needed(tmp_path):
    table = table_of(tmp_path, "Title\n\ncase,gap\nlead,1.5\nmiddle,n/a\nlast,wide\n")
    assert table["case"].tolist() == ["lead", "middle", "last"]
    with pytest.raises(InputError, match="line 6: 'wide' in 'gap'"):
        numbers(table, "gap", tmp_path)
    np.testing.assert_array_equal(numbers(table.iloc[:2], "gap", tmp_path), [1.5, np.nan])


def test_full_width_digits_are_named_by_their_line(tmp_path):
    with pytest.raises(InputError, match="line 3: '\uff12' in 'b'"):
        numbers(table_of(tmp_path, "a,b\n1,1\n2,\uff12\n"), "b", tmp_path)


def test_parquet_keeps_a_named_index_as_a_column(tmp_path):
    pd.DataFrame({"a": [5, 6], "b": [1.5, 2.5]}).set_index("a").to_parquet(tmp_path / "table.parquet")
    assert read_table(tmp_path / "table.parquet").to_dict("list") == {"a": [5, 6], "b": [1.5, 2.5]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"\0" * 50, "empty"),
        ("t.csv", b"1,2\n3,4\n", "no header"),
        ("t.csv", b"a,b\n1,2,5\n2,3,5\n", "more cells than the header"),
        ("t.csv", b'a,b\n1,"1,234"\n2,"2,345"\n', "decimals or thousands"),
        ("t.csv", b"\x89PNG\0\0\0\x0dIHDR\0\0\x01", "not a table"),
        ("t.xlsx", b"a,b\n1,2\n", "workbook"),
        ("t.parquet", b"a,b\n1,2\n", "Parquet"),
    ],
)
def test_what_cannot_be_read_says_why(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name)
