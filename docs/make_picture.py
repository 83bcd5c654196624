"""Draw the README's picture, tree.svg, from the made-up table examples/loans.csv."""

from dataclasses import replace
from pathlib import Path

import plaintree

DOCS = Path(__file__).parent


def picture() -> str:
    loans = plaintree.read_table(DOCS.parent / "examples" / "loans.csv")
    model = plaintree.CARTClassifier(max_leaf_nodes=6)
    model.fit(loans.drop_columns("repaid"), loans["repaid"])
    return replace(model.tree_, target="repaid").to_svg()


if __name__ == "__main__":
    (DOCS / "tree.svg").write_text(picture(), encoding="utf-8", newline="\n")
