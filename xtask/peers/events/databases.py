"""DuckDB and ClickHouse in this process, and what differs between their dialects."""

import json
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import duckdb

Rows = list[Any]

MEMORY_BYTES = 8_000_000_000
PAGE = 10
SEPARATOR = "\x1f"


def literal(text: str) -> str:
    if "'" in text or "\\" in text:
        raise ValueError(f"the dialects would escape this differently: {text}")
    return f"'{text.lower()}'"


class Database(ABC):
    @abstractmethod
    def rows(self, sql: str) -> Rows: ...

    @abstractmethod
    def exists(self, column: str) -> str: ...

    @abstractmethod
    def address(self, number: int) -> str: ...

    @abstractmethod
    def has_value(self, value: str) -> str:
        """The condition that any field has this whole value."""

    @abstractmethod
    def count_distinct(self, column: str) -> str: ...

    @abstractmethod
    def total_and_newest(self, condition: str, columns: str) -> tuple[int, Rows]:
        """Both in one pass."""

    @abstractmethod
    def total_and_largest(self, groups: str, columns: str) -> tuple[int, Rows]:
        """How many rows the query `groups` has, and those with the largest `measure`."""


class DuckDB(Database):
    def __init__(self, folder: Path) -> None:
        self.db = duckdb.connect(folder / "events.duckdb")
        self.db.execute(f"SET memory_limit = '{MEMORY_BYTES}B'; SET enable_progress_bar = false")

    def rows(self, sql: str) -> Rows:
        return self.db.execute(sql).fetchall()

    def exists(self, column: str) -> str:
        return f"{column} IS NOT NULL"

    def address(self, number: int) -> str:
        return str(number)

    def has_value(self, value: str) -> str:
        return f"contains(all_values, {literal(SEPARATOR + value + SEPARATOR)})"

    def count_distinct(self, column: str) -> str:
        return f"count(DISTINCT {column})"

    def total_and_newest(self, condition: str, columns: str) -> tuple[int, Rows]:
        sql = f"SELECT count(*), max(rowid, {PAGE}) FROM events WHERE {condition}"
        [(total, newest)] = self.rows(sql)
        ids = ", ".join(map(str, newest or [-1]))
        sql = f"SELECT {columns} FROM events WHERE rowid IN ({ids}) ORDER BY time DESC"
        return total, self.rows(sql)

    def total_and_largest(self, groups: str, columns: str) -> tuple[int, Rows]:
        sql = f"SELECT count(*), arg_max(row({columns}), measure, {PAGE}) FROM ({groups})"
        [(total, largest)] = self.rows(sql)
        return total, largest or []


class ClickHouse(Database):
    def __init__(self, folder: Path) -> None:
        # Imported here, so that its threads do not run beside DuckDB.
        import chdb

        self.db = chdb.connect(str(folder / "clickhouse"))
        self.rows(f"""SET max_memory_usage = {MEMORY_BYTES}, max_threads = {os.cpu_count()},
            use_query_condition_cache = 0,
            output_format_json_quote_64bit_integers = 0""")
        self.rows("CREATE DATABASE IF NOT EXISTS bench")
        self.rows("USE bench")

    def result(self, sql: str) -> Any:
        return json.loads(self.db.query(sql, "JSONCompact").bytes() or '{"data": []}')

    def rows(self, sql: str) -> Rows:
        return list(self.result(sql)["data"])

    def exists(self, column: str) -> str:
        if column.endswith("_ip"):
            return f"{column} != {self.address(0)}"
        return f"{column} != 0" if column.endswith("_port") else f"notEmpty({column})"

    def address(self, number: int) -> str:
        return f"toIPv4({number})"

    def has_value(self, value: str) -> str:
        return f"hasAllTokens(all_values, [{literal(value)}])"

    def count_distinct(self, column: str) -> str:
        return f"uniqExactIf({column}, {self.exists(column)})"

    def total_and_newest(self, condition: str, columns: str) -> tuple[int, Rows]:
        # rows_before_limit would be too low here, as reading in order stops early.
        newest = f"groupArraySorted({PAGE})((-toUnixTimestamp64Micro(time), {columns}))"
        [(total, rows)] = self.rows(f"SELECT count(), {newest} FROM events WHERE {condition}")
        return total, [row[1:] for row in rows]

    def total_and_largest(self, groups: str, columns: str) -> tuple[int, Rows]:
        result = self.result(f"""SELECT {columns} FROM ({groups}) ORDER BY measure DESC
                                 LIMIT {PAGE} SETTINGS exact_rows_before_limit = 1""")
        return result["rows_before_limit_at_least"], result["data"]
