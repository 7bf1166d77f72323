# The compiled module is private and untyped. The package's own functions carry the types.
from typing import Any

def __getattr__(name: str) -> Any: ...
