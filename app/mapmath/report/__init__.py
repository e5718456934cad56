"""The HTML page that describes a clustering."""
