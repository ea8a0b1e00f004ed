"""Run the window tests. Arguments keep only the tests whose name contains one of them."""

import importlib
import sys
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.window import driver


def collect(filters):
    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        for name, test in vars(importlib.import_module(f"tests.window.{path.stem}")).items():
            full_name = f"{path.stem}.{name}"
            if (
                name.startswith("test_")
                and callable(test)
                and any(word in full_name for word in filters or [""])
            ):
                yield full_name, test


def run_all(filters):
    passed = failed = 0
    for name, test in collect(filters):
        start = time.monotonic()
        try:
            yield from driver.reset()
            yield from test()
        except Exception:
            traceback.print_exc()
            yield from driver.screenshot(f"failed-{name}")
            failed += 1
            print(f"FAILED {name}", flush=True)
        else:
            passed += 1
            print(f"ok     {name} ({time.monotonic() - start:.0f} s)", flush=True)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


driver.run(run_all(sys.argv[sys.argv.index("--") + 1 :]))
