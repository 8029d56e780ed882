import pytest

from uxpr_gpu import SetupError
from uxpr_gpu.labels.objects import Labelled
from uxpr_gpu.labels.table import read_objects

CLEAN = """scan,labels,object,class,electrical
in/a.nii,in/l.nii,1,hard drive,yes
in/a.nii,in/l.nii,2,book,no
in/b.nii,,,,
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ablm":
        (tmp_path / f"in/{name}.nii").touch()

    def read(text):
        (tmp_path / "objects.csv").write_bytes(text.encode())
        return read_objects(tmp_path / "objects.csv")

    return read


def test_a_clean_table(read):
    a, b = read(CLEAN)
    assert a.objects == [Labelled(1, "hard drive", True), Labelled(2, "book", False)]
    assert (b.name, b.masks, b.objects, b.simulated) == ("in/b.nii", {}, [], False)


@pytest.mark.parametrize(
    "text",
    [
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n") + ",,,,\r\n",
        "Bags of lane 2, May;;;;\nsep=;\n" + CLEAN.replace(",", ";").replace(";1;", ";1,0;"),
        CLEAN.replace("scan,labels", "Scan,LABELS").replace("hard drive,yes", "Hard_Drive,TRUE"),
        CLEAN.replace("/", "\\").replace(",,,,", ""),
        CLEAN.replace("electrical", "electrical,notes").replace("yes", 'yes,"old, dented"'),
        CLEAN + CLEAN,
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("electrical", "electric", "unknown column 'electric'. Did you mean 'electrical'"),
        ("electrical", "electrical,orign", "Did you mean 'origin'"),
        (",electrical", "", "no column 'electrical'"),
        ("yes", "maybe", "line 2: 'electrical' is 'maybe'"),
        (",1,", ",1.000,", "line 2: 'object' is '1.000'"),
        (",1,", ",0,", "from 1 up"),
        (",2,", ",1,", "line 3: object 1 of in/a.nii is described twice"),
        ("book", "book, red", "more cells than the header"),
        ("in/a.nii,in/l.nii,2", ",in/l.nii,2", "line 3: 'scan' is empty"),
        (CLEAN, "", "no column 'scan'"),
    ],
)
def test_a_mistake_is_named(read, old, new, message):
    with pytest.raises(SetupError, match=f"objects.csv.*{message}"):
        read(CLEAN.replace(old, new))
