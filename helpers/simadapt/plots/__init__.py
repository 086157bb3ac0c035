"""Plots take data frames and an `ax`. `style` has the colours that the whole course shares."""
