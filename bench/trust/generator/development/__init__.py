"""The kinds of problem on which methods may be developed."""

from . import curves, priors, samples, waves

KINDS = waves.KINDS | curves.KINDS | samples.KINDS | priors.KINDS
