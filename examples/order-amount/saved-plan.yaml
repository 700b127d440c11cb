# The task of task.yaml with a saved plan, which runs with no model.
role: Senior Python engineer
goal: |
  Implement calc_amount(items, discount_code) in order/amount.py.

  Each item is a dict with "price" (a decimal string) and "quantity" (an int). The function returns the
  order's total as a Decimal, rounded half up to cents. The code SAVE10 takes 10% off, and MINUS5 takes 5.00 off,
  though never below zero. None means no discount. Any other code raises InvalidDiscountCode, a ValueError
  defined in the same module. A negative price or a quantity below 1 raises ValueError.

  Add tests for what the existing ones leave out in tests/test_amount_rules.py, and explain the function in README.md.
workspace: project
scope: [order/**, tests/test_amount_rules.py, README.md]
constraints:
  - Use Decimal, never float
  - Use the standard library only, and change no dependency file
deliverables: [order/amount.py, tests/test_amount_rules.py, README.md]
accept:
  - tests: { runner: pytest, args: [tests], coverage: 90 }
  - file: { path: README.md, contains: calc_amount }
plan:
  reply: Implemented calc_amount, with tests for its rules and a README.
  steps:
    - tool: write_file
      arguments:
        path: order/amount.py
        content: |
          """Order totals."""

          from decimal import ROUND_HALF_UP, Decimal

          CENT = Decimal("0.01")

          DISCOUNTS = {
              None: lambda total: total,
              "SAVE10": lambda total: total * Decimal("0.9"),
              "MINUS5": lambda total: max(total - 5, Decimal(0)),
          }


          class InvalidDiscountCode(ValueError):
              """The discount code does not exist."""


          def calc_amount(items, discount_code=None):
              """Return the order's total after the discount, rounded half up to cents."""
              if discount_code not in DISCOUNTS:
                  raise InvalidDiscountCode(f"unknown discount code: {discount_code!r}")
              total = Decimal(0)
              for item in items:
                  price, quantity = Decimal(item["price"]), item["quantity"]
                  if price < 0 or quantity < 1:
                      raise ValueError(f"invalid item: {item!r}")
                  total += price * quantity
              return DISCOUNTS[discount_code](total).quantize(CENT, rounding=ROUND_HALF_UP)
    - tool: write_file
      arguments:
        path: tests/test_amount_rules.py
        content: |
          from decimal import Decimal

          import pytest

          from order.amount import InvalidDiscountCode, calc_amount


          @pytest.mark.parametrize("price, expected", [("20.00", "15.00"), ("5.00", "0.00"), ("3.00", "0.00")])
          def test_minus5_stops_at_zero(price, expected):
              assert calc_amount([{"price": price, "quantity": 1}], "MINUS5") == Decimal(expected)


          def test_empty_order_costs_nothing():
              assert str(calc_amount([], None)) == "0.00"


          def test_free_item_is_allowed():
              assert calc_amount([{"price": "0", "quantity": 1}], None) == 0


          @pytest.mark.parametrize("price, quantity", [("-0.01", 1), ("1.00", 0)])
          def test_invalid_item_is_refused(price, quantity):
              with pytest.raises(ValueError, match="invalid item"):
                  calc_amount([{"price": price, "quantity": quantity}], None)


          def test_error_names_the_code():
              with pytest.raises(InvalidDiscountCode, match="save10"):
                  calc_amount([], "save10")
    - tool: write_file
      arguments:
        path: README.md
        content: |
          # order

          `calc_amount(items, discount_code)` returns an order's total as a `Decimal`, rounded half up to cents.

          ```python
          calc_amount([{"price": "19.99", "quantity": 2}], "SAVE10")  # Decimal("35.98")
          ```

          | Code | Effect |
          | --- | --- |
          | `None` | No discount |
          | `SAVE10` | 10% off |
          | `MINUS5` | 5.00 off, never below zero |

          Any other code raises `InvalidDiscountCode`. A negative price or a quantity below 1 raises `ValueError`.
