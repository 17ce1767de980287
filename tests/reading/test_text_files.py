import pytest
from reading.files import HEADER, read, refusal, write

CLEAN = "item,rater,stage\n1,A,2-3\n1,B,1\n"


def saved(tmp_path, content, name="r.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,,\n  \n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Study, of, livers\nExported 1,5,2024\n\n" + CLEAN.replace(",", ";"),
        "Title; subtitle\n" + CLEAN.replace(",", "\t"),
        "item,rater,stage\n1,A,2-3\nitem,rater,stage\n1,B,1\n",
        'item,rater,stage,note\n1,A,2-3,"thin,\nfolded, pale, short, dry"\n1,B,1\n',
        '"","item","rater","stage"\n"1",1,"A","2-3"\n"2",1,"B","1"\n',
    ],
)
def test_text_as_it_is_saved(tmp_path, content):
    table = read(saved(tmp_path, content)).table
    assert table["item", "rater", "low", "high"].rows() == [("1", "A", 2, 3), ("1", "B", 1, 1)]


def test_text_called_xls(tmp_path):
    assert read(saved(tmp_path, CLEAN.replace(",", "\t"), "export.XLS")).table.height == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["Smith", "Müller", "José", "Françoise", "O’Neil"])
def test_encodings_of_short_files(tmp_path, encoding, name):
    path = write(tmp_path / "r.csv", [HEADER, [1, name, "2–3"]], encoding=encoding)
    assert read(path).table["rater", "high"].rows() == [(name, 3)]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file(tmp_path, encoding):
    rows = [HEADER, *([n, "Smith", 1] for n in range(25_000)), [0, "Müller", 1]]
    assert read(write(tmp_path / "r.csv", rows, encoding=encoding)).table["rater"][0] == "Müller"


@pytest.mark.parametrize(("name", "encoding"), [("Иванов", "cp1251"), ("Dvořák", "cp1250")])
def test_other_windows_code_pages(tmp_path, name, encoding):
    path = write(tmp_path / "r.csv", [HEADER, [1, name, "2–3"], [2, name, 1]], encoding=encoding)
    assert read(path).table["rater", "high"].row(0) == (name, 3)


def test_a_named_encoding(tmp_path):
    path = write(tmp_path / "r.csv", [HEADER, [1, "Dvořák", 1]], encoding="cp1250")
    assert read(path, encoding="cp1250").table["rater"][0] == "Dvořák"
    assert "cannot be read as utf-8 text" in refusal(path, encoding="utf-8")
    assert "cannot be read as klingon text" in refusal(path, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("item,rater,stage\n", "no rows below its header"),
        ("item,rater,stage,stage\n1,A,2,3\n", "2 columns called 'stage': C, D"),
        ("item,ratr,stage\n1,A,2\n", "no column 'rater'. Did you mean 'ratr'?"),
        (CLEAN + "2,A,2,5\n", "row 4: there are more cells"),
        ("item,rater,stage,note\n1,A,2,\n1,B,2,\n2,A,2,5,\n", "row 4: there are more cells"),
        ('item,rater,stage,note\n1,A,2,"thin\n1,B,2,\n2,A,2,\n', "row 2, column D: a quotation"),
        (bytes(range(256)) * 4, "is not text"),
    ],
)
def test_a_damaged_file_names_its_cause(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))


def test_a_misnamed_file(tmp_path):
    saved(tmp_path, CLEAN, "ratings.csv")
    assert "Did you mean 'ratings.csv'?" in refusal(tmp_path / "rating.csv")
