"""How every report writes numbers, p-values, intervals, plurals and lists."""

import math
from collections.abc import Iterable

MISSING = "–"
ALPHA = 0.05
MOST_DIGITS = 6


def number(value: float, digits: int = 2) -> str:
    """A number with a true minus sign.

    >>> number(-1234.567), number(-0.001), number(float("nan"))
    ('−1,234.57', '0.00', '–')
    """
    if math.isnan(value):
        return MISSING
    return f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def signed(value: float, digits: int = 2) -> str:
    """A difference, which shows its sign unless it rounds to zero.

    >>> signed(1.5), signed(-1.5), signed(0.001)
    ('+1.50', '−1.50', '0.00')
    """
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


def interval(low: float, high: float, digits: int = 2, *, sign: bool = False) -> str:
    """Two bounds. One that is near zero gets more digits, so that rounding never hides its side.

    >>> interval(-0.04, 0.4), interval(0.003, 0.4, sign=True)
    ('[−0.04, 0.40]', '[+0.003, +0.40]')
    """
    show = signed if sign else number
    return f"[{show(low, _digits_to_tell(low, 0, digits))}, {show(high, _digits_to_tell(high, 0, digits))}]"


def estimate(value: float, low: float, high: float, digits: int = 2, *, sign: bool = False) -> str:
    """A value with its interval.

    >>> estimate(0.18, -0.04, 0.4)
    '0.18 [−0.04, 0.40]'
    """
    show = signed if sign else number
    return f"{show(value, digits)} {interval(low, high, digits, sign=sign)}"


def p_value(p: float) -> str:
    """A p-value for a table. It never reads as zero, nor as 0.05 when it lies to one side.

    >>> p_value(0.0432), p_value(1e-9), p_value(0.0497)
    ('0.043', '< 0.001', '0.0497')
    """
    return "< 0.001" if p < 0.001 else number(p, _digits_to_tell(p, ALPHA, 3))


def p_clause(p: float, name: str = "p") -> str:
    """A p-value for a sentence.

    >>> p_clause(0.0432, "q"), p_clause(1e-9)
    ('q = 0.043', 'p < 0.001')
    """
    text = p_value(p)
    return f"{name} {text}" if text.startswith("<") else f"{name} = {text}"


def count(amount: int, noun: str, plural: str | None = None) -> str:
    """An amount with its noun.

    >>> count(1, "trial"), count(1507, "trial"), count(2, "family", "families")
    ('1 trial', '1,507 trials', '2 families')
    """
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def listed(names: Iterable[str], joiner: str = "and") -> str:
    """Names as a sentence lists them.

    >>> listed(["a"]), listed(["a", "b", "c"], "or")
    ('a', 'a, b or c')
    """
    names = list(names)
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}"


def _digits_to_tell(value: float, threshold: float, digits: int) -> int:
    """The fewest digits, from `digits` on, at which a value does not round to the threshold."""
    for more in range(digits, MOST_DIGITS + 1):
        if round(value, more) != threshold:
            return more
    return digits
