"""Write loans.csv, the made-up table that the manual uses. No row describes a real person."""

import csv
import math
import random
from pathlib import Path

rng = random.Random(0)
with Path(__file__).with_name("loans.csv").open("w", newline="") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["age", "income", "housing", "purpose", "months", "late_payments", "repaid"])
    for _ in range(600):
        age = rng.randint(19, 70)
        income = round(rng.lognormvariate(10.6, 0.45), -2)
        housing = rng.choices(["own", "rent", "family"], [5, 4, 1])[0]
        purpose = rng.choice(["car", "education", "furniture", "business", "holiday"])
        months = rng.choice([6, 12, 18, 24, 36, 48, 60])
        late = rng.choices([0, 1, 2, 3, 4], [55, 20, 12, 8, 5])[0]
        risk = -3.4 + 4.2 * (late >= 2) + 3.0 * (income < 32_000) - 2.4 * (housing == "own")
        risk += 3.2 * (months > 24 and purpose in ("business", "holiday"))
        repaid = "no" if rng.random() < 1 / (1 + math.exp(-1.5 * risk)) else "yes"
        stated = "" if rng.random() < 0.05 else int(income)
        table.writerow([age, stated, housing, purpose, months, late, repaid])
