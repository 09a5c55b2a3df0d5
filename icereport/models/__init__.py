"""
Everything that depends on the model: how it is loaded, called, probed and refitted.

`binding.bind` is the way in. It finds the model's adapter in `libraries`, and then tries it on the
table with `probes`. `base.Model` is what later stages see, and `refits` fits it again.
"""
