from .columns import Column, Dates, Numbers, Texts
from .counting import Counted, count_rows
from .fingerprints import fingerprint
from .kinds import column_of, dates_of, numbers_of, require_consistent, texts_of
from .logs import is_log
from .numerals import label_key
from .paths import spooled
from .reading import column_names, read_table
from .settings import ReadOptions, code_page, read_as, read_options
from .table import Table, find_name
from .writing import write_csv

__all__ = [
    "Column",
    "Counted",
    "Dates",
    "Numbers",
    "ReadOptions",
    "Table",
    "Texts",
    "code_page",
    "column_names",
    "column_of",
    "count_rows",
    "dates_of",
    "find_name",
    "fingerprint",
    "is_log",
    "label_key",
    "numbers_of",
    "read_as",
    "read_options",
    "read_table",
    "require_consistent",
    "spooled",
    "texts_of",
    "write_csv",
]
