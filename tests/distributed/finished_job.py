import contextlib
import sqlite3
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Job:
    status: int
    stdout: str
    stderr: str
    database: Path

    def rows(self, query):
        with contextlib.closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(query).fetchall()

    @property
    def rules(self):
        return {rule for (rule,) in self.rows("SELECT rule FROM conflicts")}
