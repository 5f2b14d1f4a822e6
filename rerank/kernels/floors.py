"""The lowest values, in log10, that a token counts with. Importing these does not load Numba."""

import math

LN_10 = math.log(10)  # A model's log10 times this is a natural log.

# ARPA files write a probability of zero as -99, to which positive back-offs may be added.
ZERO_BELOW = -90.0
ZERO_LOG_PROB = -7.0  # What such a token gets instead.
# A negative weight on the unigram score rewards rarity, so no word counts as rarer than this.
# It is also what an unknown word counts as.
RAREST_UNIGRAM = -5.5
