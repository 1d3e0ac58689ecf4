"""schema.py FILE: checks that a JSON report meets the schema, which describes every key in it."""

import json
import sys
from pathlib import Path
from typing import Any, Iterator

from jsonschema import Draft202012Validator

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


def with_bases(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    if "$ref" in schema:
        yield from with_bases(SCHEMA["$defs"][schema["$ref"].removeprefix("#/$defs/")])


def undescribed(value: Any, schema: dict[str, Any], path: str) -> Iterator[str]:
    parts = list(with_bases(schema))
    if isinstance(value, list):
        items = next(part["items"] for part in parts if "items" in part)
        for item in value:
            yield from undescribed(item, items, f"{path}[]")
    elif isinstance(value, dict):
        known = {key: rule for part in parts for key, rule in part.get("properties", {}).items()}
        for key, member in value.items():
            if "description" in known.get(key, {}):
                yield from undescribed(member, known[key], f"{path}.{key}")
            else:
                yield f"{path}.{key}: add it to docs/report.schema.json"


def main() -> None:
    Draft202012Validator.check_schema(SCHEMA)
    report = json.loads(Path(sys.argv[1]).read_text())
    errors = Draft202012Validator(SCHEMA).iter_errors(report)
    faults = {f"{error.json_path}: {error.message}" for error in errors}
    faults.update(undescribed(report, SCHEMA, "$"))
    if faults:
        sys.exit("\n".join(sorted(faults)))


if __name__ == "__main__":
    main()
