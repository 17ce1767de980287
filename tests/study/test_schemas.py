import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from raterflow.study.json_schemas import json_schemas
from raterflow.study.load import parse_study

ROOT = Path(__file__).parents[2]
SCHEMAS = ROOT / "schemas"


def test_the_exported_schemas_are_current():
    saved = {
        path.relative_to(SCHEMAS).as_posix(): path.read_text("utf-8")
        for path in SCHEMAS.rglob("*.json")
    }
    assert saved == json_schemas(), "Run: python -m raterflow.study.json_schemas schemas"


def test_a_row_is_judged_as_its_table_would_judge_it():
    schema = json.loads(json_schemas()["tables/ledger.schema.json"])
    row = dict.fromkeys(schema["required"], "") | {"status": "used", "cells": 1}
    jsonschema.validate(row, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(row | {"cells": 0}, schema)


@pytest.mark.parametrize(
    "page",
    [
        *(f"docs/{page}.md" for page in ("input", "study-file", "continuous", "trials")),
        *(f"docs/{page}.md" for page in ("planning", "delta", "outcomes", "slides")),
        "config/README.md",
    ],
)
def test_the_documented_studies_are_valid(page):
    schema = json.loads(json_schemas()["study.schema.json"])
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for study in map(yaml.safe_load, blocks):
        jsonschema.validate(study, schema)
        parse_study(study, ROOT)


def test_every_setting_is_documented():
    schema = json.loads(json_schemas()["study.schema.json"])
    page = (ROOT / "docs/study-file.md").read_text("utf-8")
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]}
    assert {key for key in keys if f"`{key}`" not in page} == set()
