"""The benchmark's peers for events. Each question comes as the product's own arguments.

Usage: main.py load PEER FOLDER ROWS.tsv...     runs PEER.sql
       main.py ask PEER FOLDER QUESTIONS.json   prints the answers and times
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

from databases import PAGE, ClickHouse, Database, DuckDB, Rows, literal

Arguments = dict[str, Any]
Answer = dict[str, Any]
Plan = Callable[[Database, Arguments], Answer]

# The product's rows have an excerpt of the record too. The peers are spared that.
ROW = "time, host, account, action"
# As in xtask/src/bench/events/questions.rs.
WARM_UPS = 2


def load(db: Database, schema: str, files: list[str]) -> None:
    for statement in filter(str.strip, schema.split(";\n")):
        for file in files if "$file" in statement else [""]:
            db.rows(statement.replace("$file", file.replace("'", "''")))


def timestamp(text: str) -> str:
    return literal(text.replace("T", " ").removesuffix("Z"))


def contains(column: str, text: str) -> str:
    if "%" in text or "_" in text:
        raise ValueError(f"LIKE would take this for a pattern: {text}")
    return f"{column} LIKE {literal(f'%{text}%')}"


def condition(db: Database, one: Arguments) -> str:
    column, values = one["field"], one.get("values", [])
    match column, one.get("op", "is"), values:
        case "*", "is", [value]:
            sql = db.has_value(value)
        case _, "is", _:
            sql = f"{column} IN ({', '.join(str(int(value)) for value in values)})"
        case _, "exists", []:
            sql = db.exists(column)
        case _, "contains", [value]:
            sql = contains(column, value)
        case _, "in_network", [value]:
            first, last = (db.address(int(IPv4Network(value)[end])) for end in (0, -1))
            sql = f"{column} BETWEEN {first} AND {last}"
        case _:
            raise ValueError(f"no SQL for {one}")
    # NOT would drop a NULL, which the product keeps. The questions add `exists` beside it.
    return f"NOT ({sql})" if one.get("not") else sql


def where(db: Database, arguments: Arguments, *more: str) -> str:
    conditions = [condition(db, one) for one in arguments.get("where", [])]
    if since := arguments.get("since"):
        conditions.append(f"time >= {timestamp(since)}")
    if query := arguments.get("query"):
        conditions.append(contains("all_values", query))
    return " AND ".join([*conditions, *more])


def page(total: int, rows: Rows) -> Answer:
    return {"total": total, "newest": [str(row[0])[:19].replace(" ", "T") for row in rows]}


def search_in_one_pass(db: Database, arguments: Arguments) -> Answer:
    return page(*db.total_and_newest(where(db, arguments), ROW))


def count_then_search(db: Database, arguments: Arguments) -> Answer:
    matching = f"FROM events WHERE {where(db, arguments)}"
    [(total,)] = db.rows(f"SELECT count(*) {matching}")
    return page(total, db.rows(f"SELECT {ROW} {matching} ORDER BY time DESC LIMIT {PAGE}"))


def group(db: Database, arguments: Arguments) -> Answer:
    keys = arguments["group_by"]
    names = keys.split(",")
    measure = f"sum({arguments['sum']})" if "sum" in arguments else "count(*)"
    groups = f"""SELECT {measure} AS measure, {keys} FROM events
                 WHERE {where(db, arguments, *map(db.exists, names))} GROUP BY {keys}"""
    if new_since := arguments.get("new_since"):
        groups += f" HAVING min(time) >= {timestamp(new_since)}"
    total, rows = db.total_and_largest(groups, f"measure, {keys}")

    def shown(name: str, key: str | int) -> str:
        return str(IPv4Address(key) if name.endswith("_ip") else key)

    return {"total": total, "groups": [[row[0], list(map(shown, names, row[1:]))] for row in rows]}


def distinct(db: Database, arguments: Arguments) -> Answer:
    counted = db.count_distinct(arguments["distinct"])
    [(count,)] = db.rows(f"SELECT {counted} FROM events WHERE {where(db, arguments)}")
    return {"distinct": count}


def tree(db: Database, arguments: Arguments) -> Answer:
    """A query for each generation, which the indexes answer."""

    def processes(column: str, guids: list[str]) -> Rows:
        return db.rows(f"""
            SELECT pid, guid, parent_guid, time, account, command_line FROM processes
            WHERE host = {literal(arguments["host"])}
                AND {column} IN ({", ".join(map(literal, guids))})""")

    line: list[int] = []
    guid = arguments["process"]
    while found := processes("guid", [guid]):
        line.append(found[0][0])
        guid = found[0][2]
    descendants: list[list[int]] = []
    depth, guids = 1, [arguments["process"]]
    while found := processes("parent_guid", guids):
        descendants += ([depth, row[0]] for row in found)
        depth, guids = depth + 1, [row[1] for row in found]
    return {"ancestors": line[1:], "descendants": sorted(descendants)}


def plans(arguments: Arguments) -> list[Plan]:
    for name, plan in [("process", tree), ("group_by", group), ("distinct", distinct)]:
        if name in arguments:
            return [plan]
    return [search_in_one_pass, count_then_search]


def timed(db: Database, plan: Plan, arguments: Arguments) -> tuple[Answer, float]:
    began = time.perf_counter()
    return plan(db, arguments), (time.perf_counter() - began) * 1e3


def ask(db: Database, calls: list[Arguments]) -> dict[str, Any]:
    """The first calls warm the database up and choose the plan. The rest are timed."""
    warm_ups, rest = calls[:WARM_UPS], calls[WARM_UPS:]
    candidates = plans(calls[0])[: None if rest else 1]
    runs = {plan: [timed(db, plan, call) for call in warm_ups] for plan in candidates}
    first, *others = ([answer for answer, _ in run] for run in runs.values())
    if any(answers != first for answers in others):
        raise ValueError(f"the plans disagree on {warm_ups}: {first}, {others}")
    best = min(runs, key=lambda plan: min(ms for _, ms in runs[plan]))
    measured = [timed(db, best, call) for call in rest]
    return {
        "answers": [answer for answer, _ in runs[best] + measured],
        "ms": statistics.median(ms for _, ms in measured) if measured else None,
    }


def main(command: str, peer: str, folder: str, *files: str) -> None:
    db = {"duckdb": DuckDB, "clickhouse": ClickHouse}[peer](Path(folder))
    if command == "load":
        load(db, Path(__file__).with_name(f"{peer}.sql").read_text(), list(files))
        return
    questions = json.loads(Path(files[0]).read_text())
    [(version,)] = db.rows("SELECT version()")
    asked = {name: ask(db, calls) for name, calls in questions.items()}
    print(json.dumps({"version": version, "questions": asked}))


if __name__ == "__main__":
    main(*sys.argv[1:])
