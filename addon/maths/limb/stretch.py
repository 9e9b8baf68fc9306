"""How short and how wide a limb is."""

SHORTEST = 0.001  # As a share of the rest length; a limb squashed to nothing would have no inverse.


def width_for(stretch: float, volume: float, is_round: bool, narrowest: float, widest: float, share: float) -> float:
    """Return the width of a stretched limb, as a share of its own.

    Limits that shut out the rest width act by `share`, or the limb would pop as its constraint fades in.
    """
    if share < 1:
        narrowest -= (1 - share) * max(narrowest - 1, 0)
        widest += (1 - share) * max(1 - widest, 0)
    try:
        width: float = stretch ** (volume * (-0.5 if is_round else -1))
    except OverflowError:
        return widest
    return narrowest if width < narrowest else widest if width > widest else width
