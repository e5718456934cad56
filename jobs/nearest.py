"""spark-submit [Spark's flags] jobs/nearest.py INPUT OUTPUT [options]"""

import sys
from pathlib import Path

if __name__ == "__main__":
    # In a checkout, the package lies beside this folder. A platform may define no __file__.
    app = Path(globals().get("__file__", sys.argv[0])).resolve().parent.parent / "app"
    if (app / "mapmath").is_dir():
        sys.path.insert(0, str(app))
    from mapmath.cli.app import main

    main("nearest")
