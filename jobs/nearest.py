"""spark-submit [Spark's flags] jobs/nearest.py INPUT OUTPUT [options]"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "app"))
    from mapmath.cli.app import main

    main("nearest")
