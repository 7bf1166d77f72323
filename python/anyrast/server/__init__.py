"""`anyrast serve`: a web page and a jobs API for the circle fitter. It needs the `serve` extra."""

from anyrast.server.listening import run

__all__ = ["run"]
