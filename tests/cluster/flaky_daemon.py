"""PySpark's daemon, but the first attempt at every task fails once its work is done."""

import os
import time

from pyspark import TaskContext, daemon

set_context = TaskContext._setTaskContext


def failing(context):
    ending = TaskContext.get() if context is None else None
    if ending and ending.attemptNumber() == 0:
        with open(os.environ["FLAKY_LOG"], "a") as log:
            print(ending.stageId(), file=log)
        if os.environ["FLAKY"] == "fail":
            raise RuntimeError("a first attempt")
        time.sleep(0.6 * (ending.partitionId() == 0))  # a straggler, to be overtaken
    set_context(context)


if __name__ == "__main__":
    TaskContext._setTaskContext = staticmethod(failing)
    daemon.manager()
