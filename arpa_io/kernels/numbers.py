"""Decimal numbers, read from and written to padded text."""

import numpy as np

from arpa_io.kernels.intrinsics import EACH_BYTE, choose, count_bits, load_eight, store_eight
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.support.arrays import Bytes

MAX_NUMBER_BYTES = 64

_ZERO, _POINT, _MINUS, _PLUS, _LOWER_E, _UPPER_E = b"0.-+eE"
_POWERS_OF_TEN = np.array([float(10**k) for k in range(309)])
_TENTHS = 1 / _POWERS_OF_TEN[:11]
# For a number of each size in bytes, masks for its first eight decimal places and its next eight.
_KEPT = (np.tri(17, 16, -3, np.uint8) * 0xFF).view(np.int64)
_ZEROS = int.from_bytes(b"0.000000", "little")
# 1e39 is too large for 32 bits, so it reads back as inf, and the `arpa` package accepts it too.
_INF, _INFINITY, _WINDOWS_INF, _HUGE = (
    int.from_bytes(spelling, "little") for spelling in (b"inf", b"infinity", b"1.#inf", b"1e39")
)


@routine
def _scaled(value: float, exponent: int) -> float:
    power: float = _POWERS_OF_TEN[np.uint64(min(abs(exponent), 308))]
    return value / power if exponent < 0 else value * power


@inlined_routine
def read_number(text: Bytes, start: int, stop: int) -> float:
    """Parse a decimal number or an infinity. Anything else gives NaN."""
    first = text[np.uint64(start)]
    sign = -1.0 if first == _MINUS else 1.0
    start += (first == _MINUS) | (first == _PLUS)
    # Nearly every number is one digit, perhaps with a point and up to 14 more. Those are read
    # eight digits at a time, with no branch that depends on their length.
    size = stop - start
    whole = (load_eight(text, start) ^ (_POINT << 8 | _ZERO)) & choose(size == 1, 0xFF, 0xFFFF)
    if (whole <= 9) & (size >= 1) & (size <= 16):
        high = (load_eight(text, start + 2) ^ _ZERO * EACH_BYTE) & _KEPT[np.uint64(size), 0]
        low = (load_eight(text, start + 10) ^ _ZERO * EACH_BYTE) & _KEPT[np.uint64(size), 1]
        above_nine = high | low | (high + 6 * EACH_BYTE) | (low + 6 * EACH_BYTE)
        if above_nine & ~(15 * EACH_BYTE) == 0:
            digits = whole * 10**14 + _join_digits(high) * 10**6 + _join_digits(low << 16)
            return sign * float(digits) / 1e14  # Both are exact, so this rounds as Python does.
    return sign * _read_any_unsigned(text, start, stop)


@inlined_routine
def _join_digits(digits: int) -> int:
    """Return the number whose eight digits are in eight bytes, by joining pairs and then fours."""
    digits = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    digits = (digits * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    return (digits * (10000 << 32 | 1) >> 32) & 0xFFFFFFFF


@routine
def _read_any_unsigned(text: Bytes, start: int, stop: int) -> float:
    at, digits, exponent, in_fraction = start, 0, 0, False
    while at < stop:
        digit = text[np.uint64(at)] - _ZERO
        if 0 <= digit <= 9 and digits < 10**17:
            digits = digits * 10 + digit
            exponent -= in_fraction
        elif 0 <= digit <= 9:
            exponent += not in_fraction
        elif digit == _POINT - _ZERO and not in_fraction:
            in_fraction = True
        else:
            break
        at += 1
    has_digits = at - start > in_fraction
    if has_digits and at == stop:
        return _scaled(float(digits), exponent)
    if has_digits and text[at] in (_LOWER_E, _UPPER_E):
        direction = -1 if text[at + 1] == _MINUS else 1
        at += 1 + (text[at + 1] in (_MINUS, _PLUS))
        power = 0
        for k in range(at, stop):
            if not _ZERO <= text[k] <= _ZERO + 9:
                return np.nan
            power = min(power * 10 + text[k] - _ZERO, 1 << 30)
        return _scaled(float(digits), exponent + direction * power) if at < stop else np.nan
    lower_case, size = load_eight(text, start) | 0x20 * EACH_BYTE, stop - start
    is_infinite = (
        (size == 3 and lower_case & 0xFFFFFF == _INF)
        or (size == 8 and lower_case == _INFINITY)
        or (size >= 6 and lower_case & 0xFFFFFFFFFFFF == _WINDOWS_INF)
    )
    return np.inf if is_infinite else np.nan


@routine
def write_number(value: float, out: Bytes, at: int) -> int:
    """Write a number at `out[at]`, and return where it ends.

    It reads back as the same 32-bit float. It has no exponent, because some tools misread one.
    """
    size = float(abs(np.float64(value)))
    out[np.uint64(at)] = _MINUS
    at += value < 0
    if not size < 10:
        return _write_any_unsigned(size, out, at)
    # Nearly every number is a digit, a point, up to two zeros and up to eight more digits.
    whole, zeros = int(size), (size < 0.1) + (size < 0.01)
    digits = -1
    for dropped in range(3):
        places = np.uint64(8 - dropped + zeros)
        rounded = np.rint((size - whole) * _POWERS_OF_TEN[places])
        reads_back = np.float32(whole + rounded * _TENTHS[places]) == size
        digits = choose(reads_back, int(rounded * _POWERS_OF_TEN[dropped]), digits)
    if not 0 <= digits < 10**8:
        return _write_any_unsigned(size, out, at)
    digits = _digit_in_each_byte(digits)
    store_eight(out, at, _ZEROS + whole)
    store_eight(out, at + 2 + zeros, digits | _ZERO * EACH_BYTE)
    # Leave out trailing zeros: set a bit for each digit that is not 0, and for all before it.
    needed = (digits + 15 * EACH_BYTE) & 16 * EACH_BYTE
    for shift in (8, 16, 32):
        needed |= needed >> shift
    stop: int = at + choose(needed != 0, 2 + zeros + count_bits(needed), 1)
    return stop


@routine
def _digit_in_each_byte(number: int) -> int:
    """Spread a number's eight digits over eight bytes, which `_join_digits` undoes.

    Each product and shift is a quick division: by 10,000, then by 100, then by 10.
    """
    high = number * 109951163 >> 40
    number = high | (number - high * 10000) << 32
    high = number * 5243 >> 19 & 0x0000007F0000007F
    number = high | (number - high * 100) << 16
    high = number * 103 >> 10 & 0x000F000F000F000F
    return high | (number - high * 10) << 8


@routine
def _write_any_unsigned(size: float, out: Bytes, at: int) -> int:
    if not size < np.inf:
        store_eight(out, at, _HUGE)
        return at + 4
    places = 6
    while _scaled(size, places) >= 1e7:
        places -= 1
    while _scaled(size, places) < 1e6:
        places += 1
    for _ in range(3):  # Seven significant digits often do, and nine always.
        digits = int(_scaled(size, places) + 0.5)
        # The margin allows for readers that round differently just between two floats.
        read = _scaled(float(digits), -places)
        if np.float32(read * (1 - 1e-14)) == size == np.float32(read * (1 + 1e-14)):
            break
        places += 1
    while places > 0 and digits % 10 == 0:
        digits //= 10
        places -= 1
    point = at + 1
    while point - at + places < 0 or digits >= _POWERS_OF_TEN[point - at + places]:
        point += 1
    stop = point + places + 1 if places > 0 else point
    rest, ten = np.uint64(digits), np.uint64(10)
    for position in range(stop - 1, at - 1, -1):
        if position == point:
            out[np.uint64(position)] = _POINT
        elif position >= stop + places:
            out[np.uint64(position)] = _ZERO
        else:
            out[np.uint64(position)] = rest % ten + np.uint64(_ZERO)
            rest //= ten
    return stop
