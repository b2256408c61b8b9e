"""`scripts/remake`."""

import subprocess
import sys
from typing import Annotated

import typer

from movie_lab.remaking import making
from movie_lab.remaking.shipped import PRODUCTS
from movie_ros.core.errors import MovieRosError, require_known


def remake(
    names: Annotated[list[str] | None, typer.Argument(help=f"All by default: {', '.join(PRODUCTS)}.")] = None,
    ship: Annotated[bool, typer.Option("--ship", help="Replace the shipped ones with them.")] = False,
) -> None:
    """Make shipped models and teachers again, into out/remade. After a kill, the same command resumes."""
    for name in names or []:
        require_known("model or teacher", name, PRODUCTS)
    chosen = {name: product for name, product in PRODUCTS.items() if not names or name in names}
    for product in chosen.values():
        making.require_supplied(product)
    for name, product in chosen.items():
        made = making.make(product)
        if ship:
            making.ship(made, product.shipped, with_reference=product.with_reference)
        print(f"{name} is in {product.shipped if ship else made}.", flush=True)


if __name__ == "__main__":
    try:
        typer.run(remake)
    except (MovieRosError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
