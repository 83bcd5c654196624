"""95% intervals for a rate and for a mean."""

import math

Z_95 = 1.959963984540054
_STUDENT_95 = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582)  # From one degree of freedom.


def rate_interval(rate: float, n_cases: float) -> tuple[float, float]:
    """Wilson's, which stays within 0 and 1, and is not too narrow for a few cases."""
    spread = Z_95**2 / n_cases
    margin = math.sqrt(spread * max(rate * (1 - rate), 0) + spread**2 / 4)
    centre = rate + spread / 2
    low, high = (centre - margin) / (1 + spread), (centre + margin) / (1 + spread)
    return min(max(low, 0.0), rate), max(min(high, 1.0), rate)


def mean_interval(mean: float, std: float, n_cases: int) -> tuple[float, float]:
    """Student's, for two cases or more. `std` divides by n, as a node's does."""
    freedom = n_cases - 1
    few = freedom <= len(_STUDENT_95)
    margin = (_STUDENT_95[freedom - 1] if few else student(Z_95, freedom)) * std / freedom**0.5
    return mean - margin, mean + margin


def student(z: float, freedom: float) -> float:
    """The value of Student's t that is as rare as a normal z, by the Cornish-Fisher series."""
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96
    last = (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + terms[0] / freedom + terms[1] / freedom**2 + last / freedom**3
