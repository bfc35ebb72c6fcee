"""Tables of an experiment, and plain SQLite tables with the same rows, to ask both the same."""
import math
import sqlite3
from collections import Counter


class Percentile:
    def __init__(self):
        self.values, self.percent = [], 50

    def step(self, value, percent=50):
        self.values += [] if value is None else [float(value)]
        self.percent = percent

    def finalize(self):
        if not self.values:
            return None
        self.values.sort()
        place = self.percent * (len(self.values) - 1) / 100
        below, above = self.values[math.floor(place)], self.values[math.ceil(place)]
        return below + (above - below) * (place - math.floor(place))


class Twins:
    def __init__(self, experiment, tables, hidden=False):
        """With `hidden`, the plain tables have those columns too, so `*` differs."""
        self.experiment, self.plain = experiment, sqlite3.connect(":memory:")
        self.plain.create_aggregate("median", 1, Percentile)
        self.plain.create_aggregate("percentile", 2, Percentile)
        self.rows = {}
        for table in tables:
            columns = self.ask(f"select name, type from pragma_table_{'x' * hidden}info('{table}') "
                               "where name not glob '_*'")
            names = [name for name, _ in columns]
            rows = self.ask(f"select {', '.join(names)} from {table}")
            self.plain.execute(f"create table {table} ({', '.join(map(' '.join, columns))})")
            self.plain.executemany(f"insert into {table} values ({','.join('?' * len(columns))})",
                                   rows)
            self.rows[table] = [dict(zip(names, row)) for row in rows]

    def ask(self, query):
        model = self.experiment.model("/sql", query=query, max_rows=10**6)
        assert not model["truncated"]
        return [tuple(row) for row in model["rows"]]

    def check(self, query, in_order=False):
        """Values are compared with their types, so that 1 is not 1.0."""
        expected = self.plain.execute(query).fetchall()
        gather = list if in_order else Counter
        assert gather(map(repr, self.ask(query))) == gather(map(repr, expected)), query
        return expected

    def plan(self, query):
        return " ".join(row[3] for row in self.ask("explain query plan " + query))
