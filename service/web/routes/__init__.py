"""Every endpoint. Those under /app/ are the app's own; docs/reference/api.md describes those under /api/."""

import importlib
import pkgutil

from service.web.calls import ENDPOINTS as ENDPOINTS

for module in pkgutil.iter_modules(__path__):  # importing a module adds its endpoints
    importlib.import_module(f"{__name__}.{module.name}")
