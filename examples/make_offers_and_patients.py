"""Write two made-up tables for the manual's page on rates. No row describes a real person."""

import csv
import math
import random
from pathlib import Path

rng = random.Random(0)


def happens(log_odds):
    return "yes" if rng.random() < 1 / (1 + math.exp(-log_odds)) else "no"


def offer():
    channel = rng.choice(["email", "post", "phone", "app"])
    orders, months = min(int(rng.expovariate(0.35)), 20), rng.randint(1, 36)
    appeal = -3.3 + 1.5 * (months <= 6) + 1.3 * (orders >= 4) + 0.9 * (channel in ("app", "phone"))
    row = {"channel": channel, "orders": orders, "months_since_order": months}
    return row | {"member": int(rng.random() < 0.3), "bought": happens(appeal)}


def patient():
    age, stays = rng.randint(25, 92), rng.choices([0, 1, 2, 3], [60, 22, 11, 7])[0]
    alone, sodium = int(rng.random() < 0.3), round(rng.gauss(138, 4))
    risk = -3.6 + 0.9 * stays + 1.4 * (age > 74) + 1.6 * (sodium < 134) + 0.6 * alone
    row = {"age": age, "earlier_stays": stays, "lives_alone": alone}
    return row | {"sodium": "" if rng.random() < 0.08 else sodium, "readmitted": happens(risk)}


for name, make, count in (("offers", offer, 2500), ("patients", patient, 1500)):
    rows = [make() for _ in range(count)]
    with Path(__file__).with_name(f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        table.writeheader()
        table.writerows(rows)
