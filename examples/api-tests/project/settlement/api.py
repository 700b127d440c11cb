"""POST /settlements, as a plain function that any web framework can call."""

import json

from .service import InvalidOrder, OutOfStock, settle


def handle(catalogue, method, path, body):
    """Takes a request with a JSON body, and returns the status and the response."""
    if path != "/settlements":
        return 404, {"error": "not_found"}
    if method != "POST":
        return 405, {"error": "method_not_allowed"}
    try:
        order = json.loads(body)
        amounts = settle(catalogue, order["items"], order.get("discount_code"))
    except (ValueError, KeyError, TypeError):
        return 400, {"error": "malformed"}
    except InvalidOrder as error:
        return 422, {"error": "invalid_order", "message": str(error)}
    except OutOfStock as error:
        return 409, {"error": "out_of_stock", "sku": error.sku, "available": error.available}
    return 201, {name: str(amount) for name, amount in amounts.items()}
