"""Order totals."""


def calc_amount(items, discount_code=None):
    raise NotImplementedError
