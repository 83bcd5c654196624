import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def customers():
    """Gives a made-up table of so many rows, with its labels."""

    def make(n_rows, seed=0):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(
            {
                "age": rng.integers(18, 80, n_rows).astype(float),
                "plan": rng.choice(["basic", "plus", "family"], n_rows),
                "calls": rng.poisson(2, n_rows),
            }
        )
        risk = -2.2 + 1.5 * (X.age < 35) + 1.2 * (X.plan == "basic") + 1.4 * (X.calls > 3)
        left = rng.random(n_rows) < 1 / (1 + np.exp(-risk))
        return X, pd.Series(np.where(left, "yes", "no"), name="left")

    return make
