"""Reads, joins, groups and writes tables with pandas."""

import io

import numpy
import pandas

dice = numpy.random.default_rng(0)
shops = pandas.DataFrame({"shop": range(300), "town": [f"town {number % 40}" for number in range(300)]})
for batch in range(6):
    sales = pandas.DataFrame({"shop": dice.integers(0, 300, 50_000), "price": dice.random(50_000) * 100,
                              "day": pandas.Timestamp("2020-01-01") + pandas.to_timedelta(
                                  dice.integers(0, 365, 50_000), unit="D")})
    sales = pandas.read_csv(io.StringIO(sales.to_csv(index=False)), parse_dates=["day"]).merge(shops, on="shop")
    best = sales.groupby("shop")[["price", "day"]].apply(lambda rows: rows.nlargest(3, "price"))
    months = sales.pivot_table(index="town", columns=sales["day"].dt.month, values="price", aggfunc="sum")
    print(len(best.to_json(date_format="iso")), len(months.describe().to_string()))
