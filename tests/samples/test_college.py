import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from ews_core.samples.college import college


@pytest.fixture(scope="module")
def table():
    records, _ = college()
    return records.table.with_columns(completed=pl.col("Outcome") == "Completed")


def completion(table, *columns):
    rates = table.group_by(*columns).agg(pl.col("completed").mean().round(2))
    return {row[:-1]: row[-1] for row in rates.rows()}


def test_size_and_completion_are_the_papers(table):
    assert dict(table["Residency"].value_counts().rows()) == {
        "Domestic": 61_375,
        "International": 40_978,
    }
    assert sorted(table["Intake year"].unique()) == list(range(2011, 2020))
    assert completion(table, "Residency") == {("Domestic",): 0.67, ("International",): 0.85}
    assert completion(table, "Residency", "Gender") == {
        ("Domestic", "Women"): 0.73,
        ("Domestic", "Men"): 0.59,
        ("International", "Women"): 0.89,
        ("International", "Men"): 0.82,
    }


def test_older_students_do_better(table):
    older, younger = table.filter(pl.col("Age") >= 26), table.filter(pl.col("Age") <= 20)
    assert older["completed"].mean() > younger["completed"].mean() + 0.1


def test_each_population_has_its_own_admission_columns(table):
    domestic = table.filter(Residency="Domestic")
    international = table.filter(Residency="International")
    assert domestic["English test score"].count() == international["School average"].count() == 0
    assert international["English test score"].null_count() == 0


def test_the_deployed_score_ranks_well_and_is_roughly_calibrated(table):
    assert 0.86 < roc_auc_score(~table["completed"], table["Risk score"]) < 0.89
    tenths = table.group_by((pl.col("Risk score") * 10).floor().alias("tenth")).agg(
        error=pl.col("Risk score").mean() - (~pl.col("completed")).mean()
    )
    assert tenths["error"].abs().max() < 0.07


def test_advisors_have_about_300_students(table):
    assert table["Advisor"].value_counts()["count"].is_between(290, 310).all()


@pytest.mark.parametrize("students", [1, 50, 2000])
def test_a_seed_fixes_the_records_at_any_size(students):
    records, settings = college(seed=3, students=students)
    assert records.simulated
    assert records.table[settings.roles.id].n_unique() == students
    assert records.table.equals(college(seed=3, students=students)[0].table)
    assert not records.table.equals(college(seed=4, students=students)[0].table)
