"""Tables as people save them: separated text, workbooks, Parquet and R data.

Every cell is read as text, so that a word such as "NA" survives. `cells` turns text into numbers.
"""

from datamodules.files.tables.reading import open_table, read_table
from datamodules.files.tables.writing import WRITTEN_SUFFIXES, check_table_name, write_table

__all__ = ["WRITTEN_SUFFIXES", "check_table_name", "open_table", "read_table", "write_table"]
