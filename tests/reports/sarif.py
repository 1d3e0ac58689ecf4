"""sarif.py FILE: checks it against SARIF's object model and GitHub's rules."""

import json
import re
import sys
from pathlib import Path
from typing import Any, Iterator

import attr
import sarif_om

Object = dict[str, Any]

# The class of the objects under each key. The model's fields have no types of their own.
CLASSES = {
    "runs": sarif_om.Run,
    "tool": sarif_om.Tool,
    "driver": sarif_om.ToolComponent,
    "rules": sarif_om.ReportingDescriptor,
    "shortDescription": sarif_om.MultiformatMessageString,
    "fullDescription": sarif_om.MultiformatMessageString,
    "help": sarif_om.MultiformatMessageString,
    "defaultConfiguration": sarif_om.ReportingConfiguration,
    "invocations": sarif_om.Invocation,
    "toolExecutionNotifications": sarif_om.Notification,
    "results": sarif_om.Result,
    "message": sarif_om.Message,
    "location": sarif_om.Location,
    "locations": sarif_om.Location,
    "relatedLocations": sarif_om.Location,
    "logicalLocations": sarif_om.LogicalLocation,
    "physicalLocation": sarif_om.PhysicalLocation,
    "artifactLocation": sarif_om.ArtifactLocation,
    "region": sarif_om.Region,
    "snippet": sarif_om.ArtifactContent,
    "codeFlows": sarif_om.CodeFlow,
    "threadFlows": sarif_om.ThreadFlow,
}
FREE_FORM = "properties", "partialFingerprints"
PATH = r"(?:[A-Za-z0-9._~/-]|%[0-9A-F]{2})+"


def objects(value: Object, model: type) -> Iterator[tuple[type, Object]]:
    """Yields every object with its class, which refuses unknown and missing keys."""
    names = {field.metadata["schema_property_name"]: field.name for field in attr.fields(model)}
    model(**{names[key]: member for key, member in value.items()})
    yield model, value
    for key, member in value.items():
        for item in member if isinstance(member, list) else [member]:
            if isinstance(item, dict) and key not in FREE_FORM:
                is_step = model is sarif_om.ThreadFlow
                yield from objects(item, sarif_om.ThreadFlowLocation if is_step else CLASSES[key])


def check_location(location: Object) -> None:
    physical = location["physicalLocation"]
    artifact = physical["artifactLocation"]
    assert re.fullmatch(f"(file://)?{PATH}", artifact["uri"]), artifact
    if "uriBaseId" in artifact:
        assert not re.match(r"file:|/|\.\./", artifact["uri"]), artifact
    assert "region" not in physical or physical["region"]["startLine"] >= 1, physical


def check_result(result: Object, rules: list[Object]) -> None:
    rule = rules[result["ruleIndex"]]
    assert result["ruleId"] == rule["id"]
    assert result["level"] == rule["defaultConfiguration"]["level"]
    assert result["partialFingerprints"]["primaryLocationLineHash"]
    assert len(result["locations"]) == 1

    syntax = re.sub(r"\\.|\{\{|\}\}", "", result["message"]["text"])
    links = re.findall(r"\[[^]]*\]\(([^)]*)\)", syntax)
    assert links == [str(other["id"]) for other in result["relatedLocations"]] == ["1"], syntax
    assert not re.search("[{}]", syntax), syntax

    assert len(result["codeFlows"]) == 2
    assert all(flow["threadFlows"][0]["locations"] for flow in result["codeFlows"])


def main() -> None:
    log = json.loads(Path(sys.argv[1]).read_text())
    assert log["version"] == "2.1.0" and log["$schema"]
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        check_result(result, rules)
    for model, value in objects(log, sarif_om.SarifLog):
        if model is sarif_om.Location:
            check_location(value)


if __name__ == "__main__":
    main()
