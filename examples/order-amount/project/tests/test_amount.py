from decimal import Decimal

import pytest

from order import amount


def item(price, quantity):
    return {"price": price, "quantity": quantity}


def test_sums_price_times_quantity():
    assert amount.calc_amount([item("19.99", 2), item("0.10", 3)], None) == Decimal("40.28")


def test_save10_takes_ten_percent_off():
    assert amount.calc_amount([item("100.00", 1)], "SAVE10") == Decimal("90.00")


def test_rounds_half_a_cent_up():
    assert amount.calc_amount([item("0.25", 1)], "SAVE10") == Decimal("0.23")


def test_unknown_code_is_refused():
    with pytest.raises(amount.InvalidDiscountCode):
        amount.calc_amount([item("1.00", 1)], "FREE")
