"""Reads {dialect, statements} as JSON, and prints each statement that sqlglot doesn't take, with the reason."""
import json
import logging
import re
import sys

import sqlglot
from sqlglot import exp
from sqlglot.tokens import TokenType

logging.disable(logging.WARNING)

# sqlglot reads these in any dialect.
FOREIGN = {
    "tsql": {TokenType.LIMIT, TokenType.DCOLON, TokenType.DPIPE, TokenType.TRUE, TokenType.FALSE},
    "bigquery": {TokenType.DCOLON, TokenType.TOP, TokenType.FETCH},
}
# Real functions that sqlglot has no class for. Any other unknown name is taken for a mistake.
UNLISTED = {
    "tsql": {
        "DATABASEPROPERTYEX", "DATALENGTH", "DB_NAME", "DM_EXEC_DESCRIBE_FIRST_RESULT_SET", "IDENT_CURRENT",
        "MIN_ACTIVE_ROWVERSION", "OBJECT_ID", "SCHEMA_NAME", "SWITCHOFFSET", "SYSUTCDATETIME",
    },
    "bigquery": {"ST_ASTEXT"},
}


def check(sql, dialect):
    for token in sqlglot.tokenize(sql, read=dialect):
        if token.token_type in FOREIGN[dialect]:
            raise ValueError(f"{token.text} is not {dialect}")
    for tree in sqlglot.parse(sql, read=dialect, error_level=sqlglot.ErrorLevel.IMMEDIATE):
        # sqlglot takes any words after SET.
        if re.fullmatch(r"SET LOCK_TIMEOUT (= )?\d+", tree.sql(dialect)):
            continue
        if not isinstance(tree, exp.Query) or tree.find(exp.Command):
            raise ValueError("it was not understood as a query")
        for select in tree.find_all(exp.Select):
            if not select.expressions:
                raise ValueError("a SELECT has no columns")
        for call in tree.find_all(exp.Anonymous):
            name = call.name.upper()
            if name not in UNLISTED[dialect]:
                raise ValueError(f"{name} is not a known function")
            if name == "DM_EXEC_DESCRIBE_FIRST_RESULT_SET":
                check(call.expressions[0].name, dialect)


request = json.load(sys.stdin)
refused = []
for statement in request["statements"]:
    try:
        check(statement, request["dialect"])
    except (ValueError, sqlglot.errors.SqlglotError) as error:
        refused.append({"statement": statement, "reason": str(error)})
json.dump(refused, sys.stdout)
