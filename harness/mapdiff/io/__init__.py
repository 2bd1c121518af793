"""From files to a Dataset. Each format's reader returns a Sheet; `load` joins two of them."""
