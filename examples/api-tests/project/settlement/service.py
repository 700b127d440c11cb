"""Prices an order and takes its items out of stock."""

from collections import Counter
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")
SHIPPING = Decimal("6.00")
FREE_SHIPPING_FROM = Decimal("100.00")
DISCOUNTS = {"SAVE10": Decimal("0.10"), "VIP20": Decimal("0.20")}


class InvalidOrder(Exception):
    pass


class OutOfStock(Exception):
    def __init__(self, sku, available):
        super().__init__(f"Only {available} of {sku} left")
        self.sku = sku
        self.available = available


@dataclass
class Product:
    price: Decimal
    stock: int


def settle(catalogue, items, discount_code=None):
    """Returns the amounts to charge. Stock changes only when the whole order can be served."""
    if not items:
        raise InvalidOrder("The order has no items")
    if discount_code is not None and discount_code not in DISCOUNTS:
        raise InvalidOrder(f"Unknown discount code {discount_code}")

    wanted = Counter()
    for item in items:
        if item["sku"] not in catalogue:
            raise InvalidOrder(f"Unknown product {item['sku']}")
        if item["quantity"] < 1:
            raise InvalidOrder("A quantity must be at least 1")
        wanted[item["sku"]] += item["quantity"]
    for sku, quantity in wanted.items():
        if quantity > catalogue[sku].stock:
            raise OutOfStock(sku, catalogue[sku].stock)

    subtotal = sum(catalogue[sku].price * quantity for sku, quantity in wanted.items())
    discount = (subtotal * DISCOUNTS.get(discount_code, 0)).quantize(CENT, ROUND_HALF_UP)
    shipping = Decimal("0.00") if subtotal - discount >= FREE_SHIPPING_FROM else SHIPPING
    for sku, quantity in wanted.items():
        catalogue[sku].stock -= quantity
    return {"subtotal": subtotal, "discount": discount, "shipping": shipping, "total": subtotal - discount + shipping}
