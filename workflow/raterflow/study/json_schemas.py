"""JSON Schemas of the study file and of every table, exported from the classes that check them.

`python -m raterflow.study.json_schemas schemas` writes them.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandera.polars as pa
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from raterflow.catalogue import TABLES
from raterflow.ratings.table import COVARIATE_PREFIX
from raterflow.study.schema import Study

_DIALECT = {"$schema": GenerateJsonSchema.schema_dialect}
_TYPES = {"String": "string", "Boolean": "boolean", "Int": "integer", "Float": "number"}
_KEYWORDS = {"min_value": "minimum", "max_value": "maximum", "allowed_values": "enum"}


class _AsTyped(GenerateJsonSchema):
    """Editors read a level such as 2 or no as a number or a boolean. To raterflow it is text."""

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": ["string", "number", "boolean"]}


def json_schemas() -> dict[str, str]:
    """Each schema's text, by its path within the folder."""
    schemas = {f"tables/{name}": _row_schema(name, table) for name, table in TABLES.items()}
    schemas["tables/ratings"]["properties"]["condition"] = {"type": "string"}
    covariate = {"type": ["number", "string", "null"]}
    schemas["tables/ratings"]["patternProperties"] = {f"^{COVARIATE_PREFIX}": covariate}
    schemas["study"] = Study.model_json_schema(schema_generator=_AsTyped)
    return {
        f"{name}.schema.json": json.dumps(_DIALECT | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    }


def _row_schema(name: str, table: pa.DataFrameSchema) -> dict[str, Any]:
    return {
        "title": f"A row of {name}",
        "description": table.description,
        "type": "object",
        "properties": {header: _cell_schema(column) for header, column in table.columns.items()},
        "required": list(table.columns),
        "additionalProperties": False,
        "x-unique": table.unique or [],
    }


def _cell_schema(column: pa.Column) -> dict[str, Any]:
    kind = _TYPES[str(column.dtype).removeprefix("U").rstrip("0123456789")]
    rules = {
        _KEYWORDS[name]: value
        for check in column.checks
        for name, value in check.statistics.items()
        if name in _KEYWORDS
    }
    return {"type": [kind, "null"] if column.nullable else kind} | rules


def write_schemas(folder: Path) -> None:
    for name, text in json_schemas().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
