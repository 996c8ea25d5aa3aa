"""Schemas that work at once, with no language model. They also show what a schema can say."""

from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.rules.blanks import BlankWhen
from tabstudio.rules.dates import Duration
from tabstudio.rules.lookups import Determines
from tabstudio.rules.monotonic import Monotonic

YEAR = "2025-01-01 to 2025-12-31"

ORDERS = Outline(
    "orders of an online shop",
    (
        Field("order_id", "identifier", "Order number", "ORD-######"),
        Field("customer", "text", "Who ordered", typical="3", role="full name"),
        Field("city", "text", "Where the customer lives", role="city"),
        Field("ordered", "date", "Day of the order", YEAR),
        Field("category", "label", "Department", "kitchen, garden, office", shares="50, 20, 30"),
        Field("product", "label", "What was bought", "mug, pan, kettle, gloves, hose, notebook, desk lamp"),
        Field("quantity", "whole number", "Items", "1 to 8", typical="1", skew="right"),
        Field("unit_price", "number", "Price of one item in dollars", "3.00 to 70.00"),
        Field("total", "number", "Amount in dollars", "3.00 to 560.00"),
        Field("status", "label", "What became of it", "delivered, returned, cancelled", shares="90, 6, 4"),
        Field("shipped", "date", "Day it left the warehouse", skew="right"),
    ),
    (
        "total = quantity * unit_price",
        BlankWhen(column="shipped", source="status", values=("cancelled",)),
        Determines(column="city", source="customer"),
    ),
    (
        "product depends on category: kitchen = mug, pan, kettle; garden = gloves, hose; office = notebook, desk lamp",
        "unit_price depends on product: mug = 7 to 12; pan = 25 to 55; kettle = 30 to 70; gloves = 6 to 14; "
        "hose = 20 to 40; notebook = 3 to 8; desk lamp = 22 to 48",
        "quantity falls slightly with unit_price",
        "shipped is 0 to 7 days after ordered",
    ),
)

STAFF = Outline(
    "staff of a software company",
    (
        Field("employee_id", "identifier", "Staff number", "E#####"),
        Field("name", "text", "Full name", role="full name"),
        Field("email", "text", "Work address", role="email"),
        Field("gender", "label", "Gender", "female, male", shares="45, 55"),
        Field("department", "label", "Department", "engineering, sales, support, finance", shares="45, 25, 20, 10"),
        Field("age", "whole number", "Age in years", "21 to 66", typical="36"),
        Field("years_here", "whole number", "Years with the company", "0 to 25", typical="3", skew="right"),
        Field("age_at_hire", "whole number", "Age on joining", "20 to 64"),
        Field("level", "label", "Seniority", "junior, mid, senior, lead", shares="25, 40, 27, 8"),
        Field("salary", "whole number", "Yearly salary in dollars", "32000 to 190000", skew="right"),
        Field("rating", "whole number", "Last review, of 5", "1 to 5", typical="4", blanks=0.1),
        Field("remote", "yes/no", "Works from home", shares="35, 65"),
    ),
    ("age_at_hire = age - years_here",),
    (
        "years_here rises with age",
        "level rises strongly with age",
        "salary rises strongly with level",
        "salary depends on department: engineering = 70000 to 190000; sales = 45000 to 150000; "
        "support = 32000 to 85000; finance = 52000 to 145000",
        "remote depends on department: engineering = 60%, 40%; finance = 15%, 85%",
    ),
)

PATIENTS = Outline(
    "patients admitted to a hospital",
    (
        Field("patient_id", "identifier", "Patient number", "P-#######"),
        Field("name", "text", "Full name", role="full name"),
        Field("sex", "label", "Sex", "female, male"),
        Field("ward", "label", "Ward", "cardiology, respiratory, orthopaedics", shares="40, 32, 28"),
        Field(
            "diagnosis",
            "label",
            "Main diagnosis",
            "heart failure, angina, pneumonia, asthma, hip fracture, torn ligament",
        ),
        Field("age", "whole number", "Age in years", "18 to 99", typical="68"),
        Field("bmi", "number", "Body mass index", "16.0 to 50.0", typical="27", blanks=0.08),
        Field("diastolic", "whole number", "Lower blood pressure in mmHg", "50 to 115", typical="79"),
        Field("systolic", "whole number", "Upper blood pressure in mmHg", skew="bell"),
        Field("smoker", "yes/no", "Smokes", shares="17, 83"),
        Field("admitted", "date", "Day of admission", YEAR),
        Field("discharged", "date", "Day of discharge", skew="right"),
        Field("nights", "whole number", "Length of the stay"),
    ),
    (Duration(column="nights", start="admitted", end="discharged"),),
    (
        "diagnosis depends on ward: cardiology = heart failure, angina; respiratory = pneumonia, asthma; "
        "orthopaedics = hip fracture, torn ligament",
        "age depends on diagnosis: heart failure = 77; hip fracture = 82; asthma = 42; torn ligament = 32",
        "smoker depends on ward: respiratory = 30%, 70%",
        "diastolic rises slightly with bmi",
        "systolic is 25 to 80 above diastolic",
        "discharged is 1 to 25 days after admitted",
    ),
)

SENSORS = Outline(
    "sensor readings in a cold store",
    (
        Field("time", "timestamp", "When it was read", "2025-03-01 00:00 to 2025-03-31 23:59"),
        Field("sensor", "label", "Sensor", "F-1, F-2, C-1, C-2, D-1"),
        Field("zone", "label", "Where the sensor hangs", "freezer, chiller, loading dock"),
        Field("temperature_c", "number", "Temperature in °C", "-25.0 to 18.0", skew="bell"),
        Field("humidity_percent", "whole number", "Relative humidity", "40 to 95", typical="72", blanks=0.02),
        Field("battery_percent", "whole number", "Charge left", "55 to 100"),
        Field("door_open", "yes/no", "A door of the zone is open", shares="8, 92"),
    ),
    (
        Monotonic(column="time"),
        Monotonic(column="battery_percent", by="time", within="sensor", falling=True),
    ),
    (
        "zone depends on sensor: F-1 = freezer; F-2 = freezer; C-1 = chiller; C-2 = chiller; D-1 = loading dock",
        "temperature_c depends on zone: freezer = -23 to -16; chiller = 1 to 6; loading dock = 5 to 18",
        "door_open depends on zone: loading dock = 40%, 60%",
        "temperature_c falls slightly with door_open",
    ),
)

READY = {"orders": ORDERS, "staff": STAFF, "patients": PATIENTS, "sensor readings": SENSORS}
