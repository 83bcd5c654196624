import numpy as np
import pandas as pd

LEVELS = {"grade": ["low", "mid", "high", "top"]}
DIRECTIONS = {"income": -1, "debt": 1, "since": 1, "grade": -1}
START = np.datetime64("2020-01-01")


def applicants(seed, n_rows, numeric=False, blanks=0.1):
    """Columns of every kind, with blanks, and a noisy target that follows DIRECTIONS."""
    rng = np.random.default_rng(seed)
    income, debt, days = (
        rng.normal(size=n_rows),
        rng.integers(10, size=n_rows),
        rng.integers(900, size=n_rows),
    )
    grade, region, other = (
        rng.integers(4, size=n_rows),
        rng.integers(5, size=n_rows),
        rng.normal(size=n_rows),
    )
    risk = -income + debt / 4 + days / 600 - grade / 2 + region % 2 + np.sin(2 * other) - 1.5
    risk += rng.normal(size=n_rows)
    X = pd.DataFrame(
        {
            "income": income.round(2),
            "debt": debt,
            "since": START + days,
            "grade": np.array(LEVELS["grade"])[grade],
            "region": np.array(list("nsewc"))[region],
            "other": other.round(2),
        }
    )
    y = pd.Series(risk if numeric else np.where(risk > 0, "yes", "no"), name="risk")
    return X.mask(rng.random(X.shape) < blanks), y
