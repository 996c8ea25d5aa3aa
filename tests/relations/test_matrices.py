import numpy as np
import pytest

from tabstudio.relations import matrices

# "city" determines "country", "price" tells a little about "total", and "noise" is beside nothing.
RELATIONS = matrices.Relations(
    columns=["city", "price", "noise", "country", "total"],
    meaning=np.full((5, 5), 0.25).tolist(),
    similarity=np.eye(5).tolist(),
    dependence=[
        [1, 0, 0, 0.95, 0.1],
        [0, 1, 0, 0.02, 0.4],
        [0, 0, 1, 0, 0.03],
        [0.6, 0, 0, 1, 0],
        [0, 0.3, 0, 0, 1],
    ],
    floor=np.full((5, 5), 0.03).tolist(),
    given_others=[
        [1, 0, 0, 0.9, 0.1],
        [0, 1, 0, 0, 0.35],
        [0, 0, 1, 0, 0],
        [0.5, 0, 0, 1, 0],
        [0, 0.3, 0, 0, 1],
    ],
    given_floor=np.full((5, 5), 0.2).tolist(),
    counted=np.eye(5).tolist(),
    explained=[0.6, 0.3, 0, 0.95, 0.4],
    snapshots=[np.ones((5, 2)).tolist(), np.eye(5).tolist()],
)


def test_a_dependence_matrix_comes_with_its_own_floor_in_the_chosen_order():
    alone = matrices.matrix(RELATIONS, "Dependence", ["total", "city"])
    assert alone.columns == ["total", "city"]
    assert alone.values.tolist() == [[1, 0], [0.1, 1]]
    assert alone.below_floor.tolist() == [[False, True], [False, False]]
    np.testing.assert_array_equal(alone.off_diagonal, [[np.nan, 0], [0.1, np.nan]])
    given = matrices.matrix(RELATIONS, "Given all others", ["total", "city"])
    assert given.below_floor.tolist() == [[False, True], [True, False]]


def test_cosines_have_no_floor_and_similarity_follows_the_snapshots():
    meaning = matrices.matrix(RELATIONS, "Meaning")
    assert meaning.values.tolist() == RELATIONS.meaning
    assert meaning.below_floor is None
    np.testing.assert_allclose(matrices.matrix(RELATIONS, "Similarity").values, np.eye(5))
    np.testing.assert_allclose(matrices.matrix(RELATIONS, "Similarity", snapshot=0).values, 1)


def test_the_most_related_columns_stand_beside_their_partners():
    assert set(matrices.most_related(RELATIONS)) == set(RELATIONS.columns)
    assert set(matrices.most_related(RELATIONS, 2)) == {"city", "country"}
    four = matrices.most_related(RELATIONS, 4)
    assert {frozenset(four[:2]), frozenset(four[2:])} == {frozenset(["city", "country"]), frozenset(["price", "total"])}


def test_what_explains_a_column_is_ranked_without_itself_and_without_noise():
    assert list(matrices.what_explains(RELATIONS, "total").items()) == [("price", 0.4), ("city", 0.1)]
    assert matrices.what_explains(RELATIONS, "total", count=1).to_dict() == {"price": 0.4}
    assert matrices.what_explains(RELATIONS, "total", given_others=True).to_dict() == {"price": 0.35}
    assert matrices.what_explains(RELATIONS, "noise").empty


def test_shares_explained():
    assert matrices.share_explained(RELATIONS, "price") == 0.3
    assert matrices.mean_explained(RELATIONS) == pytest.approx(0.45)
    assert list(matrices.best_explained(RELATIONS, 2).items()) == [("country", 0.95), ("city", 0.6)]


def test_each_pair_is_said_once_in_its_stronger_direction():
    assert matrices.sentences(RELATIONS) == [
        "city removes 95% of the uncertainty about country.",
        "price removes 40% of the uncertainty about total.",
        "city removes 10% of the uncertainty about total.",
    ]
