from hypothesis import given
from hypothesis import strategies as st

from tests.toys import rows_of
from uxpr_gpu.system.tables import as_written, write_table


@given(text=st.text("='+-@\t\r\n\",aé", min_size=1))
def test_text_is_never_written_as_a_formula(tmp_path, text):
    write_table(tmp_path / "t.csv", ["text", "number"], [{"text": text, "number": -1.5}])
    (row,) = rows_of(tmp_path / "t.csv")
    assert row["text"][0] not in "=+-@\t\r"
    assert (as_written(row["text"]), row["number"]) == (text, "-1.5")
