"""Gives OpenSearch the mappings, documents and queries of Elasticsearch."""

import json
from collections.abc import Iterator
from typing import Any

from spec import Json

# Fields of our own: what Elasticsearch would add to `_ignored`, and the document as it came.
IGNORED, SOURCE = "stand_in_ignored", "stand_in_source"
LOGSDB_LIMIT = 8191


def fields_of(mapping: Json, above: str = "") -> Iterator[tuple[str, Json]]:
    for name, field in mapping.get("properties", {}).items():
        yield above + name, field
        yield from fields_of(field, f"{above}{name}.")


def index_for(original: Json) -> Json:
    """The index keeps its original in `_meta`."""
    index: Json = json.loads(json.dumps(original))
    mappings, settings = index["mappings"], index.setdefault("settings", {})
    is_logsdb = settings.pop("index.mode", None) == "logsdb"
    runtime, templates = mappings.pop("runtime", {}), []
    for path, field in list(fields_of(mappings)):
        kind = field.get("type")
        if path in runtime:
            # As if its script gave no value.
            field.clear()
            field.update(type="object", enabled=False)
        elif kind == "flattened":
            field.clear()
            field.update(type="object", dynamic=True)
            for found in ("string", "long", "double", "boolean"):
                rule = {"path_match": f"{path}.*", "match_mapping_type": found}
                templates.append({path + found: rule | {"mapping": {"type": "keyword"}}})
        elif kind == "constant_keyword":
            field.clear()
            field.update(type="keyword")
        elif kind in {"keyword", "wildcard"}:
            field["type"] = "keyword"
            if is_logsdb:
                field.setdefault("ignore_above", LOGSDB_LIMIT)
    if is_logsdb:
        settings["index.mapping.ignore_malformed"] = True
    mappings["properties"][IGNORED] = {"type": "keyword"}
    mappings["properties"][SOURCE] = {"type": "object", "enabled": False}
    meta = {"original": json.dumps(original)}
    mappings.update(_meta=meta, dynamic_templates=templates, date_detection=False)
    return index


def values_of(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from values_of(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from values_of(inner, path)
    else:
        yield path, value


def document_for(line: str, original: Json) -> str:
    document, fields = json.loads(line), dict(fields_of(original["mappings"]))
    is_logsdb = original.get("settings", {}).get("index.mode") == "logsdb"
    ignored = set()
    for path, value in values_of(document):
        field = fields.get(path, {})
        views = {f"{path}.{name}": view for name, view in field.get("fields", {}).items()}
        for name, view in (views | {path: field}).items():
            limit = view.get("ignore_above", LOGSDB_LIMIT if is_logsdb else float("inf"))
            if view.get("type") in {"keyword", "wildcard"} and len(str(value)) > limit:
                ignored.add(name)
    constants = {path: field["value"] for path, field in fields.items() if "value" in field}
    return json.dumps(document | constants | {IGNORED: sorted(ignored), SOURCE: {"json": line}})


def search_for(item: Any) -> Any:
    if isinstance(item, list):
        return [search_for(one) for one in item]
    if not isinstance(item, dict):
        return item
    if item.get("exists") == {"field": "_ignored"}:
        return {"bool": {"should": [item, {"exists": {"field": IGNORED}}]}}
    if "_ignored" in item.get("terms", {}):
        return {"bool": {"should": [item, {"terms": {IGNORED: item["terms"]["_ignored"]}}]}}
    return {key: search_for(inner) for key, inner in item.items()}


def restored(item: Json) -> Any:
    """A hook for `json.loads` that gives each document back as it came."""
    return json.loads(item[SOURCE]["json"]) if "json" in item.get(SOURCE, {}) else item
