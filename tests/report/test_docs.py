from raterflow import bundle
from raterflow.figures import KINDS


def test_the_manual_names_every_table_column_and_figure(bridged):
    manual = (bundle.ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    columns = {column for frame in bridged.tables.values() for column in frame.columns}
    assert [name for name in [*bridged.tables, *KINDS] if f"| `{name}` |" not in manual] == []
    assert [column for column in columns if column not in manual] == []
