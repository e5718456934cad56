"""Any input with columns: how it is scanned, converted to values, and accounted for."""
