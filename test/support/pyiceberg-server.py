"""Runs pieces of Python against Iceberg tables with PyIceberg: a JSON request on each line, and a JSON reply."""
import ast
import datetime
import decimal
import json
import os
import re
import sys
import traceback
import uuid
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import expressions, transforms, types
from pyiceberg.catalog import MetastoreCatalog
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.table import CommitTableResponse, StaticTable, Table
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata

warnings.simplefilter("ignore")


class FolderCatalog(NoopCatalog):
    """Commits to a table in a folder as an engine with no catalog does: by creating the next vN.metadata.json."""

    def latest(self, folder):
        names = [re.fullmatch(r"v(\d+)\.metadata\.json", name) for name in os.listdir(f"{folder}/metadata")]
        return max(int(name[1]) for name in names if name)

    def open(self, folder, version=None):
        found = StaticTable.from_metadata(f"{folder}/metadata/v{version or self.latest(folder)}.metadata.json")
        return Table(("folder", folder), found.metadata, found.metadata_location, found.io, self)

    def load_table(self, identifier):
        return self.open(identifier[1])

    def publish(self, folder, version, metadata):
        temporary = f"{folder}/metadata/.{uuid.uuid4()}"
        with open(temporary, "w") as file:
            file.write(metadata.model_dump_json())
        try:
            os.link(temporary, f"{folder}/metadata/v{version}.metadata.json")
        except FileExistsError:
            raise CommitFailedException("another writer came first")
        finally:
            os.remove(temporary)
        with open(temporary, "w") as file:
            file.write(str(self.latest(folder)))
        os.rename(temporary, f"{folder}/metadata/version-hint.text")

    def commit_table(self, table, requirements, updates):
        folder = table.name()[1]
        version = self.latest(folder)
        current = self.open(folder, version)
        for requirement in requirements:
            requirement.validate(current.metadata)
        metadata = update_table_metadata(current.metadata, updates, metadata_location=current.metadata_location)
        self.publish(folder, version + 1, metadata)
        return CommitTableResponse(metadata=metadata, metadata_location=f"{folder}/metadata/v{version + 1}.metadata.json")


folders = FolderCatalog("folders")


def create(folder, schema, spec=UNPARTITIONED_PARTITION_SPEC, **properties):
    os.makedirs(f"{folder}/metadata", exist_ok=True)
    schema = MetastoreCatalog._convert_schema_if_needed(schema)
    folders.publish(folder, 1, new_table_metadata(schema, spec, UNSORTED_SORT_ORDER, f"file://{folder}", properties))
    return folders.open(folder)


def text(value):
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    return value.isoformat() if isinstance(value, (datetime.date, datetime.time)) else repr(value)


def rows(scan):
    return [{name: text(value) for name, value in row.items()} for row in scan.to_arrow().to_pylist()]


def arrow(table, records):
    return pa.Table.from_pylist(records, schema=schema_to_pyarrow(table.schema(), include_field_ids=False))


def referenced(table):
    """Every file that the table's metadata leads to."""
    found = {table.metadata_location, *(entry.metadata_file for entry in table.metadata.metadata_log)}
    for snapshot in table.snapshots():
        found.add(snapshot.manifest_list)
        for manifest in snapshot.manifests(table.io):
            if manifest.manifest_path not in found:
                found.add(manifest.manifest_path)
                found.update(entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io))
    return sorted(path.removeprefix("file://") for path in found)


def live_files(table):
    manifests = table.current_snapshot().manifests(table.io)
    return [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]


def run(code, place, properties, given):
    """`table` is the table as a reader finds it, and `writer()` one to write to. The last expression is the result."""
    names = {**globals(), **vars(types), **vars(transforms), **vars(expressions), "place": place, "given": given}
    if "glue.endpoint" in properties:
        from pyiceberg.catalog.glue import GlueCatalog

        names["writer"] = lambda: GlueCatalog("glue", **properties).load_table(place)
        reader = names["writer"]
    else:
        names["writer"] = lambda: folders.open(place)
        reader = lambda: StaticTable.from_metadata(place, properties)
    if re.search(r"\btable\b", code):
        names["table"] = reader()
    *statements, last = ast.parse(code).body
    if not isinstance(last, ast.Expr):
        statements, last = [*statements, last], ast.parse("None").body[0]
    exec(compile(ast.Module(statements, []), "test", "exec"), names)
    return eval(compile(ast.Expression(last.value), "test", "eval"), names)


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            reply = json.dumps({"result": run(**json.loads(line))}, default=lambda _: None)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, flush=True)
