"""Every endpoint. Those under /app/ are the app's own; docs/reference/api.md describes those under /api/.

Each module in this folder lists its own in `ENDPOINTS`.
"""

import importlib
import pkgutil

from service.web.calls import Endpoint

ENDPOINTS: list[Endpoint] = [
    endpoint
    for module in pkgutil.iter_modules(__path__)
    for endpoint in importlib.import_module(f"{__name__}.{module.name}").ENDPOINTS
]
