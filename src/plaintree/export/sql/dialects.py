"""How the databases differ, beyond the quoting that SQLGlot does. `{}` is a column or a literal.

These are written out because a translated query keeps its look but not always its meaning.
"""

from dataclasses import dataclass

from plaintree.errors import InputError

_VALUES = "(VALUES\n{rows}\n) AS {alias} ({names})"
_RECURSIVE = (
    "(WITH RECURSIVE classes (n, {next}) AS (VALUES {rows}),\n"
    "  leaders (n, {best}) AS (SELECT n, {next} FROM classes WHERE n = 0 UNION ALL\n"
    "    SELECT classes.n, {step}\n"
    "    FROM leaders JOIN classes ON classes.n = leaders.n + 1)\n"
    "  SELECT MAX({best}) FROM leaders)"
)
_SUBQUERY = "(SELECT {body}\nFROM (SELECT\n{values}\n) AS {alias})"


@dataclass(frozen=True)
class Dialect:
    name: str  # SQLGlot's.
    title: str

    # Numbers.
    double: str = "DOUBLE"
    fraction: str = ""  # A float64 literal, where an exponent is not what makes one.
    is_nan: str = ""
    infinity: str = ""

    # Text.
    exact_text: str = "CAST({} AS STRING)"  # Compared with case, accents and trailing spaces.
    text_end: str = ""  # What `exact_text` appends.
    text_prefix: str = ""
    character: str = "CHR({})"
    joined: tuple[str, str] = ("({})", " || ")
    booleans: tuple[str, str] = ("FALSE", "TRUE")

    # Dates.
    moment: str = "TIMESTAMP '{}'"
    as_moment: str = "{}"

    # Names.
    ignores_case: bool = True
    longest_name: int = 255  # In bytes.
    unfit_in_name: str = "\0"  # A pattern.

    # A table of constants, and its rows. Without one, each answer repeats the tree.
    constants: str = _VALUES
    constants_row: str = "({})"

    # Names for values that an expression uses more than once; how each is given, and used.
    let: str = _SUBQUERY
    let_value: str = " AS {name}"
    let_name: str = "{alias}.{name}"
    greatest: str = "GREATEST"
    # A loop that takes `step` from the `best` value so far and the `next`. Else, it is unrolled.
    fold: str = ""

    long_expression: str = "{expression}"  # How a large tree's expressions are wrapped.
    most_bytes: int = 2**30 - 1
    size_limit: str = "the limit on a statement"


_ALL = [
    Dialect(
        "sqlite",
        "SQLite",
        double="REAL",
        fraction="{}",
        is_nan="{} = ''",  # SQLite stores NaN as NULL, but imports a blank number as empty text.
        infinity="9e999",
        exact_text="{} COLLATE BINARY",
        character="CHAR({})",
        # Dates are ISO text. SQLite's functions round to milliseconds, so the fraction goes apart.
        as_moment="(DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')), "
        "CAST('0' || SUBSTR({0}, 20) AS REAL))",
        # Grouping by the rule changes nothing, but past 32,767 rows it is what brings an index.
        constants="(WITH {alias} ({names}) AS (VALUES\n{rows}\n) "
        "SELECT * FROM {alias} GROUP BY 3) AS {alias}",
        greatest="MAX",
        fold=_RECURSIVE,
        most_bytes=1_000_000_000,
        size_limit="SQLITE_MAX_SQL_LENGTH",
    ),
    Dialect(
        "duckdb",
        "DuckDB",
        is_nan="ISNAN({})",
        infinity="'Infinity'::DOUBLE",
        exact_text="{}::TEXT COLLATE C",
        moment="'{}+00'",  # It takes the column's own type, so the session's zone plays no part.
        let="LIST_TRANSFORM([[\n{values}\n]], lambda {alias}: {body})[1]",
        let_value="",
        let_name="{alias}[{ordinal}]",
        fold="LIST_REDUCE([{names}], lambda {best}, {next}: {step})",
    ),
    Dialect(
        "postgres",
        "PostgreSQL",
        double="FLOAT8",
        fraction="{}::FLOAT8",
        is_nan="{}::FLOAT8 = 'NaN'",
        infinity="'Infinity'::FLOAT8",
        exact_text='{}::TEXT COLLATE "C"',
        moment="'{}+00'",
        ignores_case=False,
        longest_name=63,
        # OFFSET keeps the planner from copying a value to each place that uses it.
        let="(SELECT {body}\nFROM (SELECT\n{values}\nOFFSET 0) AS {alias})",
        fold=_RECURSIVE,
        # The JIT compiler would take many minutes. It leaves alone a row of VALUES, and one that
        # holds a subquery is prepared only once.
        long_expression="(SELECT column1 FROM (VALUES ({expression}, 0 IN (SELECT 0)), "
        "(NULL, NULL)) AS without_jit LIMIT 1)",
    ),
    Dialect(
        "mysql",
        "MySQL",
        exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        character="CHAR({} USING utf8mb4)",
        joined=("CONCAT({})", ", "),
        longest_name=64,
        unfit_in_name="[\0\U00010000-\U0010ffff]| $",
        constants="",  # MySQL and MariaDB spell it in ways that the other refuses.
        # Only JSON_TABLE can see the outer row in MariaDB. RAND turns off its subquery cache,
        # which would give 'red' the answer for 'Red'.
        let="(SELECT {body}\nFROM JSON_TABLE(JSON_ARRAY(\n{values}\n), '$' COLUMNS ({paths})) "
        "AS {alias} WHERE RAND() >= 0)",
        let_value="",
        most_bytes=2**24 - 1,
        size_limit="MariaDB's default max_allowed_packet",
    ),
    Dialect(
        "tsql",
        "SQL Server",
        double="FLOAT",
        # Even a binary collation ignores trailing spaces.
        exact_text="(CAST({} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        text_end="|",
        text_prefix="N",
        character="NCHAR({})",
        joined=("({})", " + "),
        booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        moment="CAST('{}' AS DATETIME2)",
        longest_name=128,
        let="(SELECT {body}\nFROM (SELECT TOP 1\n{values}\n) AS {alias})",  # As OFFSET is above.
        most_bytes=65_536 * 4096 // 2,  # Packets, their size, and two bytes a character.
        size_limit="the limit on a batch",
    ),
    Dialect(
        "bigquery",
        "BigQuery",
        double="FLOAT64",
        fraction="{}",
        is_nan="IS_NAN({})",
        infinity="CAST('inf' AS FLOAT64)",
        exact_text="COLLATE(CAST({} AS STRING), '')",
        moment="TIMESTAMP '{}+00'",
        as_moment="CAST({} AS TIMESTAMP)",
        unfit_in_name=r"[^\w&%=+:'<>#| -]",
        constants="(SELECT * FROM UNNEST([\n{rows}\n])) AS {alias}",
        constants_row="STRUCT({})",
        most_bytes=1_024_000,
        size_limit="the limit on a query's length",
    ),
    Dialect(
        "snowflake",
        "Snowflake",
        fraction="{}::DOUBLE",
        is_nan="{}::DOUBLE = 'NaN'",
        infinity="'inf'::DOUBLE",
        exact_text="COLLATE({}::VARCHAR, 'utf8')",
        moment="'{}'::TIMESTAMP_NTZ",
        ignores_case=False,
        let="TRANSFORM([[\n{values}\n]], {alias} -> {body})[0]::{type}",
        let_value="",
        let_name="{alias}[{position}]::DOUBLE",
        fold="REDUCE([{names}], 0::DOUBLE, ({best}, {next}) -> {step})::DOUBLE",
    ),
    Dialect(
        "spark",
        "Spark",
        is_nan="ISNAN({})",
        infinity="DOUBLE('Infinity')",
        unfit_in_name=r"\$(?=\{)",  # Spark substitutes ${...} before it reads any quotes.
        let="TRANSFORM(ARRAY(ARRAY(\n{values}\n)), {alias} -> {body})[0]",
        let_value="",
        let_name="{alias}[{position}]",
        fold="AGGREGATE(ARRAY({names}), 0e0, ({best}, {next}) -> {step})",
    ),
]
DIALECTS = {dialect.name: dialect for dialect in _ALL}
_OTHER_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_named(name: str) -> Dialect:
    plain = str(name).lower().replace(" ", "")
    if (dialect := DIALECTS.get(_OTHER_NAMES.get(plain, plain))) is None:
        raise InputError(f"There is no SQL dialect {name!r}. Choose from {', '.join(DIALECTS)}.")
    return dialect
