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
