"""`movie-ros openpi`."""

import logging
from importlib.util import find_spec
from typing import Annotated

import typer

from movie_ros.core.errors import ConfigError, require_known
from movie_ros.core.settings import split_pairs


def openpi(
    picture: Annotated[
        list[str],
        typer.Option(metavar="KEY=DIR", help="A picture's key in the requests, and its reference. Repeatable."),
    ],
    server: Annotated[str, typer.Option(help="The policy server's address.")] = "ws://localhost:8000",
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback, for the client; 0 takes any.")] = 8001,
    joints: Annotated[str | None, typer.Option(help="The key of the joints, for a reference with a URDF.")] = None,
    on_lost: Annotated[str, typer.Option(help="pass the picture on, or raise an error in the client.")] = "pass",
    max_mb: Annotated[int, typer.Option(min=1, max=1024, help="The largest message, in MiB.")] = 32,
) -> None:
    """Stand between an openpi client and its policy server, and correct the pictures in its requests."""
    if not (find_spec("msgpack") and find_spec("websockets")):
        raise ConfigError("The proxy needs msgpack and websockets: install the [openpi] extra.")
    from movie_ros.adapters.hosted import ON_LOST
    from movie_ros.adapters.openpi_messages import RequestCorrector
    from movie_ros.adapters.openpi_proxy import Proxy
    from movie_ros.view.reference import load_references

    require_known("--on-lost", on_lost, ON_LOST)
    references = load_references(split_pairs(picture))
    for key, reference in references.items():
        if (cell := reference.workcell) and not (cell.arm and joints):
            raise ConfigError(f"The reference of {key} is in 3D. Requests have no depth: it needs a URDF and --joints.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    proxy = Proxy(server, port, max_mb << 20, lambda: RequestCorrector(references, joints, on_lost))
    print(f"Point the client at {proxy.url}. Its requests go on to {server}.", flush=True)
    with proxy.server:
        proxy.server.serve_forever()
