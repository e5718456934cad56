"""The stated limits. docs/formats.md lists them for users."""

LINE_BYTES = 32 << 20
COLUMNS = 1 << 20
CENTER_VALUES = 25_000_000  # k × features: every task returns an array of this size
MAGNITUDE = 1e140  # of a feature; squares, times weights, summed, must stay finite
WEIGHT = 1e18
KS = 200  # values of k in a range
CATEGORIES = 1000  # distinct values of one column
BOUNDED_K = 2048  # under size bounds, whose flow the driver solves
CLASSIC_ROWS, CLASSIC_TERMS = 1_000_000, 2_000_000_000  # rows; rows × k × features
CELLS_RECORDS = 50_000_000  # mapped records under --strategy cells
ENCRYPTED_CELLS_RECORDS = 500_000  # beyond, PySpark's groupByKey may spill in the clear
WEIGHTED_TRIGRAMS = 4_000_000  # the commonest; rarer ones all weigh as the next would
LEAST_TASK_MEMORY = 32 << 20
REMOTE_NPY_BYTES = 512 << 20  # a file of points that a task must fetch whole
DRIVER_BYTES = 2 << 30  # one array on the driver: npy files, to_numpy, to_scipy
FILLED_CELLS = 1_000_000_000  # zeros written out, where they are over 99% of a result


def in_bytes(count: float) -> str:
    """A size for people: 1536 is '1.5 KiB'."""
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:,.1f} PiB"
