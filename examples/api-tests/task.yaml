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
