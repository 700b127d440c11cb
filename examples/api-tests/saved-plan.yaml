goal: >
  Write tests for the settlement API (settlement/api.py) in tests/test_settlement.py.
  Cover a normal order, a discounted order, and an order that is out of stock.
role: Python test engineer
workspace: project
scope: [tests/**]
constraints:
  - Test through handle(), and assert exact amounts and the stock that is left
deliverables: [tests/test_settlement.py]
accept:
  - tests: { runner: pytest, args: [tests], coverage: 85 }
plan:
  reply: Added tests for normal, discounted, out-of-stock and invalid orders.
  steps:
    - tool: write_file
      description: Write the tests
      arguments:
        path: tests/test_settlement.py
        content: |
          import json
          from decimal import Decimal

          import pytest

          from settlement.api import handle
          from settlement.service import Product


          @pytest.fixture
          def catalogue():
              return {"tea": Product(Decimal("12.55"), 5), "pot": Product(Decimal("50.00"), 2)}


          def post(catalogue, quantities, **rest):
              items = [{"sku": sku, "quantity": quantity} for sku, quantity in quantities]
              return handle(catalogue, "POST", "/settlements", json.dumps({"items": items, **rest}))


          def test_normal_order_pays_shipping_and_takes_stock(catalogue):
              amounts = {"subtotal": "25.10", "discount": "0.00", "shipping": "6.00", "total": "31.10"}
              assert post(catalogue, [("tea", 2)]) == (201, amounts)
              assert catalogue["tea"].stock == 3


          def test_shipping_is_free_from_one_hundred(catalogue):
              _, amounts = post(catalogue, [("pot", 2)])
              assert (amounts["shipping"], amounts["total"]) == ("0.00", "100.00")


          def test_discount_rounds_half_up(catalogue):
              _, amounts = post(catalogue, [("tea", 1)], discount_code="SAVE10")
              assert (amounts["discount"], amounts["total"]) == ("1.26", "17.29")


          def test_discount_can_cost_the_free_shipping(catalogue):
              _, amounts = post(catalogue, [("pot", 2)], discount_code="VIP20")
              assert amounts["total"] == "86.00"


          def test_out_of_stock_takes_nothing(catalogue):
              response = post(catalogue, [("tea", 1), ("pot", 2), ("pot", 1)])
              assert response == (409, {"error": "out_of_stock", "sku": "pot", "available": 2})
              assert (catalogue["tea"].stock, catalogue["pot"].stock) == (5, 2)


          @pytest.mark.parametrize(
              "quantities, code",
              [([], None), ([("cup", 1)], None), ([("tea", 0)], None), ([("tea", 1)], "FREE")],
          )
          def test_invalid_order_is_refused(catalogue, quantities, code):
              status, response = post(catalogue, quantities, discount_code=code)
              assert (status, response["error"]) == (422, "invalid_order")


          @pytest.mark.parametrize(
              "method, path, status",
              [("POST", "/orders", 404), ("GET", "/settlements", 405), ("POST", "/settlements", 400)],
          )
          def test_bad_request_is_refused(catalogue, method, path, status):
              assert handle(catalogue, method, path, "{")[0] == status
