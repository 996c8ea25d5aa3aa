import pandas as pd

from tabstudio import Reading
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile


def profile_of(values):
    return profile(load(pd.DataFrame({"x": values}), Reading()))[0]


def test_whole_numbers_get_a_bar_each_and_other_numbers_sixteen():
    whole = profile_of([3, 3, 4, 7])
    assert (whole.summary, whole.histogram) == ("3 to 7", [2, 1, 0, 0, 1])
    assert profile_of([0.5, 0.75, 16.5]).histogram == [2, *[0] * 14, 1]


def test_labels_are_listed_commonest_first():
    labels = profile_of(list("abbbccd"))
    assert (labels.summary, labels.histogram) == ("b, c, a", [3, 2, 1, 1])


def test_a_frequent_code_far_from_the_rest_is_suspected():
    assert profile_of([*range(20), -999, -999, -999]).warnings == ["-999 is far out and may mean missing"]
    assert profile_of([*range(20), 999, 999, 999]).suspect == "999"
    assert profile_of([*range(980, 999), 999, 999, 999]).suspect is None


def test_columns_with_little_in_them_get_a_warning():
    assert profile_of([None, None]).warnings == ["all blank"]
    assert profile_of(["a", None, None]).warnings == ["one value only", "mostly blank"]
