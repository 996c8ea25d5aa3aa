import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

import tabstudio as ts
from tests import shapes


@pytest.fixture(scope="module")
def deliveries():
    return shapes.delivery_points(np.random.default_rng(0), 800)


def points(frame):
    return frame[["lat", "lon"]].astype(float).to_numpy()


def to_nearest(fake, real):
    return KDTree(real).query(fake)[0]


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_point_lies_in_its_district_and_clear_of_every_real_one(synthetic, deliveries, engine):
    fake = synthetic(deliveries, engine=engine)
    assert to_nearest(points(fake), points(deliveries)).min() > 0.0002
    for district, rows in fake.groupby("district"):
        assert to_nearest(points(rows), points(deliveries[deliveries["district"] == district])).max() < 0.015


def test_many_draws_do_not_average_out_to_a_lone_home(synthetic):
    real = pd.DataFrame({"lat": [48.130412, 48.53, 48.9] * 40, "lon": [11.570388, 11.97, 12.3] * 40, "n": range(120)})
    near_first = points(synthetic(real, rows=3_000).query("lat < '48.3'"))
    assert near_first.mean(0) == pytest.approx([48.135, 11.575], abs=0.001)


def test_a_point_that_is_written_again_as_text_is_the_same_new_point(synthetic, deliveries):
    real = deliveries.assign(geom=[f"POINT ({lon:.6f} {lat:.6f})" for lat, lon in points(deliveries)])
    fake = synthetic(real)
    assert fake["geom"].tolist() == [f"POINT ({lon:.6f} {lat:.6f})" for lat, lon in points(fake)]


def test_a_point_in_text_alone_loses_the_address_before_it(synthetic, deliveries):
    texts = [f"{n % 160} Quarry Rise\n({lat:.5f}, {lon:.5f})" for n, (lat, lon) in enumerate(points(deliveries))]
    real = deliveries.drop(columns=["lat", "lon"]).assign(where=pd.Series(texts).mask(np.arange(800) % 5 == 0))
    fake = synthetic(real)["where"]
    drawn = fake.dropna().str.extract(r"^\((.*), (.*)\)$").astype(float).to_numpy()
    distances = to_nearest(drawn, points(deliveries))
    assert distances.min() > 0.0001 and distances.max() < 0.015 and fake.isna().mean() == pytest.approx(0.2, abs=0.03)


def on_grid(frame):
    return ((points(frame) - [38, -9]) * [111_000, 85_000] + 400_000).round()


@pytest.mark.parametrize("dropped", [[], ["lat", "lon"]])
def test_the_metres_of_a_grid_are_a_point_too(synthetic, deliveries, dropped):
    real = deliveries.assign(**dict(zip(["Northing", "Easting"], on_grid(deliveries).T.astype(int))))
    fake = synthetic(real.drop(columns=dropped))
    drawn = fake[["Northing", "Easting"]].astype(int).to_numpy()
    distances = to_nearest(drawn, on_grid(deliveries))
    assert distances.min() > 15 and distances.max() < 1_500
    assert dropped or np.abs(drawn - on_grid(fake)).max() <= 2


def test_a_customer_has_one_home(synthetic, deliveries):
    real = deliveries.assign(customer_id=1_000 + deliveries.groupby("lat").ngroup())
    fake = synthetic(real)
    assert fake["customer_id"].nunique() < 250
    assert fake.groupby("customer_id")[["lat", "lon", "district"]].nunique().eq(1).all(axis=None)


def test_where_real_points_fill_the_grid_the_new_ones_lie_beside_it(synthetic):
    north, east = np.divmod(np.arange(400), 20)
    real = pd.DataFrame({"lat": 51.5 + north / 1000, "lon": 0.1 + east / 1000, "n": np.arange(400) % 7}).round(3)
    distances = to_nearest(points(synthetic(real)), points(real))
    assert distances.min() > 0.0009 and distances.max() < 0.05


def test_a_location_that_holds_no_point_is_refused(synthetic, deliveries):
    for name in ("district", "parcels"):
        with pytest.raises(ts.InputError, match=f'"{name}" has the role location'):
            synthetic(deliveries, columns={name: {"role": "location"}})
