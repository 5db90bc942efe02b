"""The usual kinds of target."""

from .model import Target


def at_most(limit: float) -> Target:
    return Target(f"at most {limit:,g}", lambda outcome: outcome.ours <= limit)


def at_least(limit: float) -> Target:
    return Target(f"at least {limit:,g}", lambda outcome: outcome.ours >= limit)


def share_of_untraced(share: float) -> Target:
    return Target(f"at most +{share:.0%}", lambda outcome: outcome.ours <= share * outcome.untraced)


def share_of_peer(share: float) -> Target:
    """Holds against the cheapest peer that ran, or else against the row's published figures."""
    return Target(
        f"at most {share:g} of the best peer",
        lambda outcome: outcome.ours <= share * min(outcome.peers.values()),
    )
