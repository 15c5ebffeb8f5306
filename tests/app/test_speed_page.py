"""docs/speed.md has a place for each part of its command. Nothing is timed here."""

import pytest
import speed
from timing import page


@pytest.mark.parametrize("part", [*speed.PARTS, speed.SOAK])
def test_a_part_rewrites_its_own_tables_and_nothing_else(part, tmp_path):
    before, copy = page.PATH.read_text(encoding="utf-8"), tmp_path / "speed.md"
    copy.write_text(before, encoding="utf-8")
    page.write(copy, part, [page.table(("s", "MB", "none"), [(0.012345, 1234.5, None)])], 1)
    head, _, rest = copy.read_text(encoding="utf-8").partition(f"<!-- {part} -->")
    tables, _, tail = rest.partition(f"<!-- end of {part} -->")
    assert "| 0.0123 | 1,230 |  |" in tables and tables.count("Measured on") == 1
    assert before.startswith(f"{head}<!-- {part} -->") and before.endswith(f"<!-- end of {part} -->{tail}")
