"""Which ROS domain a launch runs in, and the claims that keep simulations apart."""

import os
import socket
import weakref
from collections import deque

from movie_ros.core.errors import ConfigError

PRIVATE_DOMAINS = range(70, 102)  # the highest ids whose ports stay below Linux's ephemeral range
HIGHEST_DOMAIN = 232  # above it, DDS's ports would pass 65,535
# A process takes them in turn, since the nodes of its last launch may still be ending.
_in_turn = deque(PRIVATE_DOMAINS)


class Domain:
    """`choice` is `inherit`, `private` or a number. A private one is held until `release`, or until this is dropped."""

    def __init__(self, choice: str) -> None:
        self._claim: socket.socket | None = None
        if choice == "private":
            number, self._claim = _claim_private_domain()
            weakref.finalize(self, self._claim.close)
            choice = str(number)
        self.environment = {} if choice == "inherit" else _on_this_host(choice)

    def release(self) -> None:
        if self._claim:
            self._claim.close()


def _on_this_host(domain: str) -> dict[str, str]:
    if not (domain.isdecimal() and int(domain) <= HIGHEST_DOMAIN):
        raise ConfigError(f"Bad domain {domain!r}. Choose private, inherit, or a number from 0 to {HIGHEST_DOMAIN}.")
    environment = {"ROS_DOMAIN_ID": str(int(domain)), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    # Peers or a server named in the shell would reach past this host.
    environment |= {"ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    if os.environ.get("ROS_DISTRO") == "humble":  # it lacks the range variable, and later releases warn of this one
        environment["ROS_LOCALHOST_ONLY"] = "1"
    return environment


def _claim_private_domain() -> tuple[int, socket.socket]:
    """One that is neither the shell's, where a real arm may listen, nor another simulation's."""
    for _ in PRIVATE_DOMAINS:
        domain = _in_turn[0]
        _in_turn.rotate(-1)
        if str(domain) == os.environ.get("ROS_DOMAIN_ID", "").strip():
            continue
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0movie_ros domain {domain}")
        except OSError:
            claim.close()
        else:
            return domain, claim
    raise ConfigError(f"All {len(PRIVATE_DOMAINS)} private ROS domains are in use. Stop a simulation, or set domain.")
