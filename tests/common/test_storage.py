import pytest

from wakeline.common.errors import InputError
from wakeline.common.storage import output_folder


def write(folder, kind, name="summary.json"):
    with output_folder(folder, kind) as scratch:
        (scratch / name).write_text(kind)


def test_a_deleted_result_keeps_no_claim_on_its_files_names(tmp_path):
    write(tmp_path, "run")
    (tmp_path / "summary.json").unlink()
    write(tmp_path, "comparison")
    with pytest.raises(InputError, match="would be overwritten"):
        write(tmp_path, "run")
    write(tmp_path, "run", "trace.parquet")
    assert (tmp_path / "summary.json").read_text() == "comparison"
