"""A table of patients or slides, read and checked as ratings are."""

from collections.abc import Sequence

import polars as pl

from raterflow.reading.formats import read_sheets
from raterflow.reading.header import find_header, key
from raterflow.reading.ids import DAMAGED, matches, spellings_of
from raterflow.reading.labels import MISSING
from raterflow.reading.numbers import read_numbers
from raterflow.reading.problems import MOST_OF_A_KIND, Problems, at
from raterflow.reading.stack import data_rows, id_text, refuse_summary_rows
from raterflow.study.schema import Scale
from raterflow.study.settings import TableSource
from raterflow.study.text import fold, quote, some, suggestion


class Table:
    """Its methods give a value for each row, and add what is wrong to `problems`."""

    def __init__(
        self, source: TableSource, section: str, wanted: Sequence[str], problems: Problems
    ) -> None:
        self._source, self._section, self._problems = source, section, problems
        names = [source.sheet] if source.sheet else None
        sheets = read_sheets(source.file, source.file.name, source.encoding, names)
        wanted = list(dict.fromkeys([source.patient, *wanted, *source.exclude]))
        header, _ = find_header(sheets, wanted, has_header=True)
        self._sheet, self.headers = header.sheet, list(dict.fromkeys(header.names.values()))
        self._letters = header.letters_by_key()
        self._body = data_rows(header, {letter: letter for letter in header.names}, problems)
        self.excluded = 0
        """How many rows `exclude` left out."""
        self._exclude()
        ids = self._body.with_columns(patient=self.text(source.patient), reason=pl.lit(None))
        refuse_summary_rows(self._sheet, ids, {"patient": source.patient}, problems, section)
        # A row with nothing in any of the named columns is a footnote.
        self.keep(pl.any_horizontal(self.text(name).is_not_null() for name in wanted))

    @property
    def where(self) -> str:
        return self._sheet.where

    @property
    def rows(self) -> pl.Series:
        """Their numbers in the sheet."""
        return self._body["row"]

    def has(self, header: str) -> bool:
        return key(header) in self._letters

    def others(self, taken: Sequence[str]) -> list[str]:
        """The headers of all other columns."""
        letters = set(map(self._letter, taken))
        return [header for header in self.headers if self._letters[key(header)][0] not in letters]

    def keep(self, rows: pl.Expr | pl.Series) -> None:
        self._body = self._body.filter(rows)

    def text(self, header: str) -> pl.Series:
        """As typed, with merged cells filled and codes replaced by their labels."""
        return id_text(self._sheet, self._body, self._letter(header)).alias("text")

    def categories(self, header: str) -> pl.Series:
        """With one spelling for each, and null for a code that means no value."""
        text = self.text(header)
        missing = {*MISSING, *map(fold, self._source.missing)}
        codes = [typed for typed in text.drop_nulls().unique() if fold(typed) in missing]
        return _respelt(text.replace(dict.fromkeys(codes)), "category")

    def patients(self) -> pl.Series:
        header = self._source.patient
        text = self.text(header)
        self.complain(text.is_null(), header, "there is no patient. Fill it in on every row.")
        self.complain(
            text.str.contains(DAMAGED),
            header,
            "'" + text + "' is what a spreadsheet leaves of a lost id. Restore it as text.",
        )
        return _respelt(text, "patient")

    def among(
        self, header: str, known: Sequence[str], setting: str, text: pl.Series | None = None
    ) -> pl.Series:
        """Spelt as the study's `setting` has them. Any other value is a problem."""
        text = self.text(header) if text is None else text
        found = matches(text.drop_nulls().unique(), known)
        named = text.replace_strict(found, default=None, return_dtype=pl.String)
        shown = "'" + text.fill_null("").str.head(60).str.replace_all(r"\p{Cc}", " ")
        self.complain(named.is_null(), header, shown + f"' is not in `{setting}` ({some(known)}).")
        return named

    def holds_words(self, headers: Sequence[str]) -> list[str]:
        """Those of the columns in which hardly anything is a number."""
        is_number = r"^[-+−<>≤≥ ]*[\d.,'’\s]*\d(?i:e[-+]?\d+)? ?%?$"
        missing = [*MISSING, *map(fold, self._source.missing)]
        found = []
        for header in headers:
            text = self._body[self._letter(header)].drop_nulls()
            text = text.filter(~text.str.to_lowercase().is_in(missing))
            found += [header] * bool(5 * text.str.contains(is_number).sum() < len(text))
        return found

    def numbers(self, headers: Sequence[str]) -> dict[str, pl.Series]:
        """Null where missing."""
        texts = {
            header: id_text(self._sheet, self._body, self._letter(header), labelled=False)
            for header in headers
        }
        # Read together, so that any column can settle the decimal mark.
        meanings = self._meanings(pl.concat([pl.Series(dtype=pl.String), *texts.values()]))
        ids = pl.concat([text.to_frame("text") for text in texts.values()] or [meanings[:0, :1]])
        found = ids.join(meanings, on="text", how="left", maintain_order="left")
        columns = {}
        for place, (header, text) in enumerate(texts.items()):
            own = found.slice(place * len(text), len(text))
            problem = own["problem"]
            if text.str.ends_with("%").any():
                alone = self._meanings(text).filter(pl.col("text").str.ends_with("%"))
                problem = problem.fill_null(
                    text.replace_strict(*alone["text", "problem"], default=None)
                )
            values = own.select(pl.when(pl.col("reason").is_null()).then("value")).to_series()
            self.complain(problem.is_not_null(), header, problem)
            columns[header] = values
        return columns

    def complain(self, bad: pl.Series, header: str, problem: str | pl.Series) -> None:
        if not bad.any():
            return
        rows = self._body.select("row", problem=pl.lit(problem)).filter(bad)
        groups = rows.group_by("problem", maintain_order=True).agg("row")
        for text, numbers in groups.head(MOST_OF_A_KIND).iter_rows():
            self._problems.add("cells", f"{at(self.where, numbers, header)}: {text}")
        self._problems.add_unlisted("cells", groups.height - MOST_OF_A_KIND)

    def _letter(self, header: str) -> str:
        letter, *others = self._letters[key(header)]
        if others:
            text = f"{self.where} has several columns called {quote(header)}. Give each its own."
            self._problems.add("headers", text)
        return letter

    def _meanings(self, texts: pl.Series) -> pl.DataFrame:
        source, scale = self._source, Scale(type="continuous")
        distinct = texts.drop_nulls().unique()
        return read_numbers(
            distinct, scale, source.missing, self._sheet, source.decimal, self._section
        )

    def _exclude(self) -> None:
        left_out = pl.repeat(False, self._body.height, eager=True)
        for header, values in self._source.exclude.items():
            marks = self.text(header).fill_null("")
            present = marks.unique().to_list()
            left_out |= marks.is_in([m for m in present if fold(m) in map(fold, values)])
            for value in values:
                # The ratings' own reader has checked theirs, over all their tables.
                if fold(value) not in map(fold, present) and self._section != "ratings":
                    self._problems.add(
                        "exclusions",
                        f"`{self._section}.exclude` names {quote(value)}, which is in no row of "
                        f"the column {quote(header)}.{suggestion(value, present)}",
                    )
        self.excluded = int(left_out.sum())
        self.keep(~left_out)


def _respelt(text: pl.Series, kind: str) -> pl.Series:
    spellings = spellings_of(text.to_frame(kind).with_columns(reason=pl.lit(None)), kind)
    return text.replace(spellings["typed"], spellings["chosen"])
