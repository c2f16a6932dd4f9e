"""Refuses the searches that Elasticsearch refuses.

The names of parameters, queries and aggregations come from the official client, which Elastic
generates from its API specification.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from elasticsearch import Elasticsearch
from elasticsearch.dsl import aggs, query, types

type Json = dict[str, Any]

# The least that a node allows.
MAX_CLAUSES = 1024
ON_A_FIELD = {"regexp": types.RegexpQuery, "term": types.TermQuery, "match": types.MatchQuery}
RANGE_KEYS = {"gt", "gte", "lt", "lte", "format"}
# The client has no classes for the sources of a composite aggregation.
SOURCE_KEYS = {"field", "missing_bucket", "missing_order", "value_type", "order"}
SOURCES = {"terms": set(), "histogram": {"interval"}, "date_histogram": {"fixed_interval"}}


class RefusedError(Exception):
    def __init__(self, reason: str, kind: str = "illegal_argument_exception", status: int = 400):
        super().__init__(reason)
        self.kind, self.status = kind, status


@cache
def parameters(function: Callable[..., object]) -> set[str]:
    return set(inspect.signature(function).parameters) - {"self", "kwargs"}


def check_names(names: Iterable[str], function: Callable[..., object]) -> None:
    if unknown := set(names) - parameters(function):
        raise RefusedError(f"unrecognized parameter: {sorted(unknown)}")


def only(item: Json) -> tuple[str, Any]:
    if len(item) != 1:
        raise RefusedError(f"expected one key, found {sorted(item)}", "parsing_exception")
    return next(iter(item.items()))


def check_search(body: Json, fields: dict[str, Json]) -> None:
    """`fields` has the mapping of each path."""
    check_names(("source" if key == "_source" else key for key in body), Elasticsearch.search)
    for key in body.keys() & {"query", "post_filter"}:
        check_query(body[key], fields)
    check_sort(body)
    check_aggregations(body.get("aggs", {}), fields)


def check_sort(body: Json) -> None:
    for by in body.get("sort", []):
        if isinstance(by, dict) and isinstance(options := only(by)[1], dict):
            check_names(options, types.FieldSort)


def check_query(item: Json, fields: dict[str, Json]) -> None:
    if clauses(item, fields) > MAX_CLAUSES:
        raise RefusedError("Query contains too many nested clauses", "too_many_nested_clauses")


def clauses(item: Json | list[Json], fields: dict[str, Json]) -> int:
    if isinstance(item, list):
        return sum(clauses(one, fields) for one in item)
    kind, body = only(item)
    if kind in {*ON_A_FIELD, "terms", "range", "wildcard", "fuzzy"}:
        return clauses_on_field(kind, *only(body), fields)
    check_names(body, query.Query.get_dsl_class(kind))
    if kind == "bool":
        return sum(clauses(part, fields) for part in body.values())
    return clauses(body["query"], fields) if kind == "nested" else 1


def clauses_on_field(kind: str, name: str, options: Json, fields: dict[str, Json]) -> int:
    above = (name[:at] for at, character in enumerate(name) if character == ".")
    is_key = any(fields.get(path, {}).get("type") == "flattened" for path in above)
    if is_key and kind in {"regexp", "wildcard", "fuzzy"}:
        raise RefusedError(f"[{kind}] queries are not supported on keyed [flattened] fields.")
    if kind == "range" and options.keys() - RANGE_KEYS:
        raise RefusedError("[range] query does not support that", "parsing_exception")
    if kind == "range" and is_key and sum(it is not None for it in options.values()) == 1:
        raise RefusedError("[range] queries on keyed [flattened] fields need both bounds.")
    if kind in ON_A_FIELD and isinstance(options, dict):
        check_names(options, ON_A_FIELD[kind])
    # Version 8 makes a clause of each term there.
    return len(options) if (kind, fields.get(name, {}).get("type")) == ("terms", "wildcard") else 1


def check_aggregations(named: Json, fields: dict[str, Json]) -> None:
    for aggregation in named.values():
        check_aggregations(aggregation.get("aggs", {}), fields)
        kind, body = only({key: it for key, it in aggregation.items() if key != "aggs"})
        if kind == "filter":
            check_query(body, fields)
            continue
        check_names(body, aggs.Agg.get_dsl_class(kind))
        check_sort(body)
        for item in body.get("filters", []):
            check_query(item, fields)
        for source in body.get("sources", []):
            source_kind, options = only(only(source)[1])
            if unknown := options.keys() - SOURCE_KEYS - SOURCES[source_kind]:
                raise RefusedError(f"unknown field {unknown}", "x_content_parse_exception")
