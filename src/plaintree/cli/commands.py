"""The commands and their options. The work is done in the modules that they import."""

from typing import Any

import click
from click import argument, option

from plaintree import __version__
from plaintree.cli import shared_options
from plaintree.cli.exporting import FORMATS


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="plaintree", message="%(prog)s %(version)s")
def commands() -> None:
    """Learn one decision tree that a person can read, check and deploy.

    \b
      plaintree fit loans.csv --target repaid --save model.json --report tree.html
      plaintree predict model.json new.csv --output scored.csv

    A TABLE is a CSV, Excel, Parquet, Feather, JSON Lines, ARFF, SPSS, Stata or SAS file, a folder
    of them, or - for standard input.
    """


@commands.command(short_help="Learn a tree from a table, and say how accurate it is.")
@argument("table")
@shared_options.roles
@option("--save", metavar="MODEL.json", help="Save the tree, for predict and export.")
@option("--report", metavar="TREE.html", help="Write a report that opens in a browser.")
@option("--title", metavar="TEXT", help="The report's heading.  [default: from the table's name]")
@option(
    "--algorithm",
    type=click.Choice(["auto", "cart", "id3", "c45"], case_sensitive=False),
    default="auto",
    help="The default, auto, learns a small, accurate tree with no tuning.",
)
@shared_options.parameters
@option("--cutoff", type=float, metavar="P", help="Predict --positive from this probability up.")
@option("--recall", type=float, metavar="R", help="Choose the cut-off that finds this share of it.")
@option("--group", metavar="COL", help="Rows that share this column's value stay in one fold.")
@option("--test", metavar="TABLE", help="Score this table, in place of cross-validation.")
@option("--steps", is_flag=True, help="Show the working: every column's gain at each test.")
@option("--no-estimate", is_flag=True, help="Do not estimate the accuracy.")
@option(
    "--memory",
    metavar="SIZE",
    help="Stay within this, such as 2GB; a larger table is streamed.  [default: half of all]",
)
@shared_options.reading
def fit(**given: Any) -> None:
    """Learn a tree from TABLE. Print it, with its accuracy on rows that it did not train on."""
    from plaintree.cli import fit_command

    fit_command.fit(given)


@commands.command(short_help="Add a saved tree's answers to a table.")
@argument("model")
@argument("table")
@option("--output", "-o", metavar="FILE", help="A .csv, .csv.gz or .parquet file to write.")
@option("--explain", is_flag=True, help="Add a column that says why, with the row's own values.")
@option(
    "--reasons", type=click.IntRange(1), metavar="N", help="Add the N columns that moved it most."
)
@option("--adverse", is_flag=True, help="Only reasons that raised the probability, or the number.")
@shared_options.reading
def predict(**given: Any) -> None:
    """Write TABLE as CSV, with MODEL's prediction, rule and any probability for each row."""
    from plaintree.cli import predicting

    predicting.predict(given)


@commands.command(short_help="Measure a saved tree on a table with true labels.")
@argument("model")
@argument("table")
@option("--target", metavar="COL", help="The true labels.  [default: as in training]")
@shared_options.weight
@shared_options.reading
def evaluate(**given: Any) -> None:
    """Compare MODEL's predictions for TABLE with the true labels."""
    from plaintree.cli import predicting

    predicting.evaluate(given)


@commands.command(short_help="Compare a later table with the training rows, rule by rule.")
@argument("model")
@argument("table")
@option("--target", metavar="COL", help="The true labels.  [default: as in training, if there]")
@shared_options.weight
@option("--report", metavar="PAGE.html", help="Also write a page that opens in a browser.")
@option("--title", metavar="TEXT", help="The page's heading.")
@option("--fail-on-alert", is_flag=True, help="Exit with status 1 if anything has moved.")
@shared_options.reading
def monitor(**given: Any) -> None:
    """Say where TABLE differs from MODEL's training rows: in the rows per rule, in blank and
    unseen values and, if it has labels, in each rule's rate or mean.
    """
    from plaintree.cli import predicting

    if not predicting.monitor(given) and given["fail_on_alert"]:
        raise click.exceptions.Exit(1)


@commands.command(short_help="Write a saved tree as rules, segments, a picture, SQL or code.")
@argument("model")
@option(
    "--to",
    type=click.Choice(list(FORMATS), case_sensitive=False),
    help="The format.  [default: by the name of --output, or text]",
)
@option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
@option(
    "--dialect",
    metavar="NAME",
    help="sqlite, duckdb, postgres, mysql, sqlserver, bigquery, snowflake or spark. (sql)  "
    "[default: duckdb]",
)
@option("--table", metavar="NAME", help="The table to select from. (sql)  [default: data]")
@option(
    "--expression",
    is_flag=False,
    flag_value="prediction",
    metavar="[ANSWER]",
    help="One bare expression: prediction, probability, rule or probability_CLASS. (sql)",
)
@option(
    "--max-leaves",
    type=click.IntRange(1),
    metavar="N",
    help="Fold the picture to N leaves. (svg, png, dot, mermaid)",
)
@option("--top-down/--left-to-right", default=None, help="(svg, png)  [default: top-down for png]")
@option("--title", metavar="TEXT", help="The report's heading. (html)")
@option("--positive", metavar="CLASS", help="Show this class's rate.")
@option("--cutoff", type=float, metavar="P", help="Predict that class from this probability up.")
def export(**given: Any) -> None:
    """Write MODEL in another form. Each gives the same answers as predict."""
    from plaintree.cli import exporting

    exporting.export(**given)


@commands.command(short_help="Rank the columns by how well each alone splits the target.")
@argument("table")
@shared_options.roles
@shared_options.reading
def splits(**given: Any) -> None:
    """Print each column's best split of TABLE, with its gain, gain ratio and Gini decrease."""
    from plaintree.cli import fit_command

    fit_command.splits(given)
