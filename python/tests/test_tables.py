"""Frames, arrays, lists and files give the same numbers."""

import numpy as np
import pandas as pd
import pytest
from line_model import assert_truth, problem

import retrodict

FORMS = {
    "frame": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrays": lambda frame: {name: column.to_numpy() for name, column in frame.items()},
    "lists": lambda frame: {name: column.tolist() for name, column in frame.items()},
    "texts": lambda frame: frame.astype(str),
}


def as_file(frame, name):
    frame.to_csv(name, index=False)
    return {"file": name}


def random_tables(seed):
    random = np.random.default_rng(seed)
    unit = random.choice(["D", "h", "s"])
    start = pd.Timestamp("1960-01-01", tz=[None, "Asia/Tokyo"][seed % 2])
    start += pd.Timedelta(days=int(random.integers(30_000)))
    labels = [["a", "b"], [3, 1], [12345678901234567, 12345678901234568], ["1.1", "1.10"]][seed % 4]

    def table(rows, first_day):
        days = pd.to_timedelta(first_day + random.uniform(0, 9, rows), "D")
        return pd.DataFrame(
            {
                "when": (start + days).floor(unit),
                "id": np.resize(labels, rows),
                "Load (kg)": random.normal(size=rows).round(2),
                "age": pd.to_timedelta(random.integers(50, 500, rows) * 90 + 45, "min"),
                "wet": random.random(rows) < 0.5,
            }
        )

    data = table(8, 0).assign(y=random.normal(size=8))
    data.loc[random.integers(8), "y"] = np.nan
    return data, table(3, 30)


def fit(data, new):
    tables = {
        "data": data,
        "predict": new,
        "likelihood": {"y": "normal(u[id] + b * when + Load + age + wet, 1)"},
        "prior": {"u": {"dist": "normal(0, 1)", "by": "id"}, "b": "normal(0, 1)"},
    }
    summary = retrodict.run(tables, tolerance=0.1, ess=200).summary
    return summary["candidates"]


@pytest.mark.parametrize("seed", range(8))
def test_every_form_of_a_table_gives_the_numbers_of_its_file(seed):
    data, new = random_tables(seed)
    expected = fit(as_file(data, "data.csv"), as_file(new, "new.csv"))
    assert len(expected["prior"]["posterior"]) == 3 and expected["prior"]["predictions"]
    for name, form in FORMS.items():
        assert fit(form(data), form(new)) == expected, name
    assert fit({"file": "data.csv"}, new) == fit(data, {"file": "new.csv"}) == expected


def test_a_prediction_counts_days_from_the_first_date_of_the_data():
    tables = {
        "data": {"day": pd.date_range("2024-01-01", periods=3), "y": [0, 2, 4]},
        "predict": {"day": pd.Timestamp("2024-02-01")},
        "likelihood": {"y": "normal(b * day, 0.001)"},
        "prior": {"b": "normal(0, 10)"},
    }
    (predicted,) = retrodict.run(tables).summary["predictions"].values()
    assert predicted["mean"] == pytest.approx(62, abs=0.01)


def test_a_dated_dose_falls_among_dated_samples():
    days = np.array([0, 4, 5, 7])
    start = pd.Timestamp("2024-01-01")
    level = np.where(days > 3, 10 * np.exp(-0.3 * (days - 3)), 0)
    tables = {
        "data": pd.DataFrame({"day": start + pd.to_timedelta(days, "D"), "y": level}),
        "tables": {"doses": pd.DataFrame({"day": [start + pd.Timedelta(days=3)], "mg": [10]})},
        "ode": {
            "time": "day",
            "states": {"c": {"initial": 0, "rate": "-k * c"}},
            "events": [{"at": "doses.day", "state": "c", "add": "doses.mg"}],
        },
        "likelihood": {"y": "normal(c, 0.01)"},
        "prior": {"k": "uniform(0, 2)"},
    }
    best = retrodict.run(tables, method="mle").summary["candidates"]["prior"]["optimum"]
    assert best["k"]["value"] == pytest.approx(0.3, abs=1e-4)


def test_long_whole_numbers_stay_numbers_outside_a_table():
    long = 10**17 + 1
    tables = problem(
        constants={"c": 1, "m": [[long, 0], [0, long]]}, model={"mu": "a * (m @ [1, 2]) / c"}
    )
    assert_truth(retrodict.run(tables, set={"c": long}))


def test_a_formula_that_mixes_origins_is_told_the_days_between():
    tables = problem(
        data={"y": [1, 3], "day": np.array(["0850-03-11", "0850-03-12"], dtype="datetime64[D]")},
        constants={"sown": np.datetime64("0850-03-01")},
        model={"mu": "a * (day - sown)"},
    )
    (warning,) = [w for w in retrodict.run(tables).summary["warnings"] if "sown" in w["message"]]
    assert "day - sown + 10" in warning["message"]
