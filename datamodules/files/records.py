"""Reading the JSON and Parquet files that a run wrote."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from configs.errors import InputError
from datamodules.files.errors import at, reading
from datamodules.files.limits import ROWS

REMEDY = "Repeat the run in a new folder, or move this one away."


def read_json(path: Path) -> dict[str, Any]:
    try:
        with reading(path):
            content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"Could not read {path}: {error}. {REMEDY}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} does not hold a JSON object. {REMEDY}")
    return content


def read_parquet(path: Path) -> pd.DataFrame:
    with at(path):
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                ROWS.check(file.metadata.num_rows)
                table = file.read()
            table.validate(full=True)
            return table.replace_schema_metadata().to_pandas()
        except (OSError, ValueError, pa.ArrowException) as error:
            raise InputError(f"it is missing or damaged. {REMEDY}") from error
