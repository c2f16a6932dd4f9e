"""The benchmark's search peers: SQLite with an FTS5 trigram index, and DuckDB.

Both are called in this process, with no server between, and neither is charged for parsing the
alerts. Where an engine has two good plans for a question, the faster counts.

Usage: engines.py load FOLDER ALERTS.json...    prints the seconds that each load took
       engines.py ask FOLDER QUESTIONS          prints each engine's answers and times
"""

import csv
import heapq
import itertools
import json
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

Arguments = dict[str, str]
Answer = dict[str, Any]
Condition = tuple[str, list[str | int]]

SEVERITIES = ["UNKNOWN", "INFO", "LOW", "MEDIUM", "HIGH", "CRITICAL"]
PAGE = 10


class Alert(NamedTuple):
    time: str
    severity: int
    host: str | None
    # A Windows event's own name for the machine. A count by host includes the alert under both.
    other_host: str | None
    src_ip: str | None
    dest_ip: str | None
    # Every value in lower case, a line each, since a query matches values and not keys.
    text: str
    record: str


def values(node: object) -> Iterator[str]:
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from values(child)
    else:
        yield str(node)


def parse(line: str) -> Alert:
    record = json.loads(line)
    if "alert" in record:
        severity = 5 - record["alert"]["severity"]
        parties = (None, None, record["src_ip"], record["dest_ip"])
    else:
        severity = 2 + sum(record["rule"]["level"] >= level for level in (7, 12, 15))
        data = record.get("data", {})
        computer = data["win"]["system"]["computer"].lower() if "win" in data else None
        parties = (record["agent"]["name"].lower(), computer, data.get("srcip"), None)
    text = "\n".join(values(record)).lower()
    return Alert(record["timestamp"][:19], severity, *parties, text, line.rstrip())


def read(path: str) -> Iterator[Alert]:
    with open(path, encoding="utf-8") as lines:
        yield from map(parse, lines)


def timed(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def load(folder: Path, paths: list[str]) -> dict[str, float]:
    # In time order, so that both engines find the newest by row number, without a sort.
    alerts = heapq.merge(*map(read, paths), key=lambda alert: alert.time)
    lite = sqlite3.connect(folder / "alerts.sqlite")
    lite.executescript(f"""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -400000;
        CREATE TABLE alerts ({", ".join(Alert._fields)});
        CREATE VIRTUAL TABLE search USING fts5(
            text, content = alerts, columnsize = 0, tokenize = 'trigram case_sensitive 1');
        INSERT INTO search (search, rank) VALUES ('hashsize', 64000000);
    """)
    seconds = 0.0
    with open(folder / "alerts.csv", "w", encoding="utf-8", newline="") as table:
        while batch := list(itertools.islice(alerts, 20_000)):
            csv.writer(table, lineterminator="\n").writerows(batch)
            seconds += timed(lite.executemany, "INSERT INTO alerts VALUES (?,?,?,?,?,?,?,?)", batch)
    indexes = """
        INSERT INTO search (search) VALUES ('rebuild');
        INSERT INTO search (search) VALUES ('optimize');
        CREATE INDEX by_host ON alerts (host, severity, time) WHERE host IS NOT NULL;
        CREATE INDEX by_other_host ON alerts (other_host) WHERE other_host IS NOT NULL;
        CREATE INDEX by_src_ip ON alerts (src_ip) WHERE src_ip IS NOT NULL;
        CREATE INDEX by_dest_ip ON alerts (dest_ip) WHERE dest_ip IS NOT NULL;
        ANALYZE;
    """
    seconds += timed(lite.executescript, indexes)
    lite.close()
    return {"seconds": seconds, "megabytes": (folder / "alerts.sqlite").stat().st_size / 1e6}


def where(arguments: Arguments, contains: str) -> Condition:
    """The product's filters as SQL. `contains` tests the text for a parameter."""
    conditions: Condition = ("true", [])
    for name, value in arguments.items():
        options: dict[str, Condition] = {
            "query": (contains, [value.lower()]),
            "host": ("host = ?", [value.lower()]),
            "ip": ("(src_ip = ? OR dest_ip = ?)", [value, value]),
            "since": ("time >= ?", [value]),
        }
        sql, parameters = (
            ("severity >= ?", [SEVERITIES.index(value)])
            if name == "min_severity"
            else options[name]
        )
        conditions = (f"{conditions[0]} AND {sql}", conditions[1] + parameters)
    return conditions


def page(total: int, rows: list[Any]) -> Answer:
    return {"total": total, "newest": [row[0] for row in rows]}


def largest(rows: Callable[[str], list[Any]], column: str) -> Answer:
    each = " UNION ALL ".join(
        f"SELECT {name} AS key, count(*) AS n FROM alerts WHERE {name} IS NOT NULL GROUP BY 1"
        for name in (column, f"other_{column}")
    )
    groups = rows(f"SELECT key, sum(n) FROM ({each}) GROUP BY 1 ORDER BY 2 DESC LIMIT {PAGE}")
    return {"largest": [count for _, count in groups]}


class SQLite:
    def __init__(self, folder: Path) -> None:
        self.db = sqlite3.connect(folder / "alerts.sqlite")
        self.db.executescript("PRAGMA mmap_size = 8000000000; PRAGMA cache_size = -2000000;")

    def plans(self, arguments: Arguments) -> list[Callable[[], Answer]]:
        if column := arguments.get("group_by"):
            return [partial(largest, lambda sql: self.db.execute(sql).fetchall(), column)]
        if list(arguments) == ["query"]:
            return [partial(self.by_text, arguments["query"].lower())]
        in_index = """rowid IN (SELECT rowid FROM search WHERE search MATCH '"' || ? || '"')"""
        conditions = [where(arguments, contains) for contains in (in_index, "instr(text, ?)")]
        return [partial(self.by_filters, *condition) for condition in conditions]

    def by_text(self, text: str) -> Answer:
        matching, phrase = "FROM search WHERE search MATCH ?", [f'"{text}"']
        (total,) = self.db.execute(f"SELECT count(*) {matching}", phrase).fetchone()
        newest = f"SELECT rowid {matching} ORDER BY rowid DESC LIMIT {PAGE}"
        rows = f"SELECT time, record FROM alerts WHERE rowid IN ({newest}) ORDER BY rowid DESC"
        return page(total, self.db.execute(rows, phrase).fetchall())

    def by_filters(self, condition: str, parameters: list[str | int]) -> Answer:
        sql = f"""WITH found AS MATERIALIZED (SELECT rowid AS id FROM alerts WHERE {condition})
                  SELECT time, record, (SELECT count(*) FROM found) FROM alerts
                  WHERE rowid IN (SELECT id FROM found ORDER BY id DESC LIMIT {PAGE})
                  ORDER BY rowid DESC"""
        rows = self.db.execute(sql, parameters).fetchall()
        return page(rows[0][2] if rows else 0, rows)


class DuckDB:
    """In memory and so uncompressed, which scans fastest, on every core."""

    def __init__(self, folder: Path) -> None:
        self.db = duckdb.connect()
        columns = {name: "INTEGER" if name == "severity" else "VARCHAR" for name in Alert._fields}
        self.db.execute(
            f"""CREATE TABLE alerts AS FROM read_csv(?, columns = {columns}, header = false,
                auto_detect = false, quote = '"', escape = '"', parallel = false)""",
            [str(folder / "alerts.csv")],
        )

    def plans(self, arguments: Arguments) -> list[Callable[[], Answer]]:
        if column := arguments.get("group_by"):
            return [partial(largest, lambda sql: self.db.execute(sql).fetchall(), column)]
        return [partial(self.scan, *where(arguments, "contains(text, ?)"))]

    def scan(self, condition: str, parameters: list[str | int]) -> Answer:
        sql = f"SELECT count(*), max(rowid, {PAGE}) FROM alerts WHERE {condition}"
        [(total, newest)] = self.db.execute(sql, parameters).fetchall()
        ids = ", ".join(map(str, newest or [-1]))
        sql = f"SELECT time, record FROM alerts WHERE rowid IN ({ids}) ORDER BY rowid DESC"
        return page(total, self.db.execute(sql).fetchall())


def measure(plan: Callable[[], Answer]) -> dict[str, Any]:
    """As the product is measured: 9 to 201 runs, for about a second, and their median."""
    answer = plan()
    times: list[float] = []
    while len(times) < 9 or (len(times) < 201 and sum(times) < 1):
        times.append(timed(plan))
    return {"answer": answer, "ms": statistics.median(times) * 1e3}


def ask(engine: SQLite | DuckDB, questions: list[Arguments]) -> list[dict[str, Any]]:
    runs = ([measure(plan) for plan in engine.plans(question)] for question in questions)
    return [min(plans, key=lambda run: run["ms"]) for plans in runs]


def main(command: str, folder: str, *rest: str) -> object:
    if command == "load":
        return load(Path(folder), list(rest))
    questions = json.loads(rest[0])
    return {
        "versions": f"SQLite {sqlite3.sqlite_version}, DuckDB {duckdb.__version__}",
        "sqlite": ask(SQLite(Path(folder)), questions),
        "duckdb": ask(DuckDB(Path(folder)), questions),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
