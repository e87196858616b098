"""The two methods, LD and BDC."""
