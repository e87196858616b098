"""The methods, which all meet `contract`. `decoct.options.TRAITS` has what is known of each without torch."""

from decoct.encoders.pca import balanced
from decoct.methods.bdc import bdc
from decoct.methods.contract import Method
from decoct.methods.ld import ld

METHODS = {"ld": Method(ld, adapt=balanced), "bdc": Method(bdc)}
