from tests.service.running import service

__all__ = ["service"]
