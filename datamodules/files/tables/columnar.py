"""Files that store typed columns: Parquet and R data."""

import bz2
import gzip
import lzma
from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from configs.errors import InputError
from datamodules.files.limits import HELD_BYTES, ROWS, UNPACKED_BYTES
from datamodules.files.tables.sheet import Sheet, header_score


class ParquetSheet(Sheet):
    def __init__(self, path: Path) -> None:
        self._path, metadata = path, pyarrow.parquet.read_metadata(path)
        self.header = metadata.schema.to_arrow_schema().names
        ROWS.check(metadata.num_rows)
        UNPACKED_BYTES.check(sum(row_group_sizes(metadata)))

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        names = [self.header[position] for position in positions]
        try:  # Text that the file stores once for many rows stays so.
            return self._read(positions, names, read_dictionary=names)
        except OSError as error:
            if "Not yet implemented" not in str(error):  # As Arrow says of delta-encoded text.
                raise
        return self._read(positions, names)

    def _read(self, positions: list[int], names: list[str], **options: object) -> pd.DataFrame:
        with pyarrow.parquet.ParquetFile(self._path, **options) as file:
            return self._collect(map(_as_cells, file.iter_batches(columns=names)), positions)


class RSheet(Sheet):
    """The data frame with the wanted columns in an R data file, as MECO is published. R is never run."""

    def __init__(self, path: Path, wanted: Collection[str]) -> None:
        try:
            import pyreadr
        except ImportError as error:
            raise InputError("it needs pyreadr: pip install 'gazetune[corpora]'.") from error
        with path.open("rb") as file:
            unpack = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}.get(file.read(2), open)
        with unpack(path, "rb") as file:  # type: ignore[operator]
            file.seek(HELD_BYTES.most)
            if file.read(1):
                raise HELD_BYTES.error()
        try:
            frames = list(pyreadr.read_r(path).values())
        except (pyreadr.LibrdataError, pyreadr.PyreadrError, ValueError) as error:
            raise InputError(f"it is corrupt or holds no data frame ({error}). Save it as CSV.") from error
        scores = [header_score(list(map(str, frame)), wanted)[0] for frame in frames]
        if scores.count(max(scores, default=0)) != 1:
            raise InputError(f"it holds {len(frames)} data frames. Save the one that you need as CSV.")
        self._frame = frames[scores.index(max(scores))]
        self.header = list(map(str, self._frame))

    def _cells(self, positions: list[int]) -> pd.DataFrame:
        columns = pa.Table.from_pandas(self._frame.iloc[:, positions], preserve_index=False)
        return self._collect(map(_as_cells, columns.to_batches()), positions)


def row_group_sizes(metadata: pyarrow.parquet.FileMetaData) -> list[int]:
    """In bytes unpacked, where a text that is repeated may count only once."""
    return [metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)]


def _as_cells(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch(list(map(_as_text, batch.columns)), batch.column_names)


def _as_text(column: pa.Array) -> pa.DictionaryArray:
    """Without ever spelling out a repeated text. A list fits no cell, and so reads as an empty one."""
    if pa.types.is_nested(column.type):
        column = pa.nulls(len(column), pa.string())
    coded = column.dictionary_encode()
    used = coded.indices.dictionary_encode(null_encoding="encode")
    texts = coded.dictionary.take(used.dictionary).cast(pa.string()).fill_null("").dictionary_encode()
    return texts.take(used.indices)
