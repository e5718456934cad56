"""spark-submit [Spark's flags] jobs/dedup.py INPUT OUTPUT --threshold X [options]"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "app"))
    from mapmath.cli.app import main

    main("dedup")
