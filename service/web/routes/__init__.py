"""Every endpoint. Those under /app/ are the app's own; docs/api.md describes those under /api/."""

from service.web.routes import (
    access,
    backups,
    events,
    home,
    importing,
    memory,
    operating,
    preparing,
    public,
    searching,
    sessions,
)

ENDPOINTS = [
    endpoint
    for module in (access, backups, events, home, importing, memory, operating, preparing, public, searching, sessions)
    for endpoint in module.ENDPOINTS
]
