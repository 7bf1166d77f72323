"""Stands in for nvdiffrast. The operations are in the submodule `torch`."""

__version__ = "0.4.0"
