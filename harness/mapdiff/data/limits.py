"""Sizes past which input is refused. Each is well above what real data sets have."""

FILE_BYTES = 8 << 30
GZIP_RATIO = 250  # JSON shrinks about tenfold
GZIP_FREE_BYTES = 64 << 20  # any ratio is allowed up to this size
XML_DEPTH = 100
BOXES_PER_IMAGE = 100_000
OVERLAPPING_PAIRS = 20_000_000
CLASSES = 1_000_000
LARGEST_NUMBER = 1e15
MASK_PIXELS = 2**31 - 1  # what a run-length code can count
